"""Infers a changed function's counts."""
