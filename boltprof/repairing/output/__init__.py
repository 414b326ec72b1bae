"""Drafts each entry of the repaired profile, and puts the drafts together."""
