"""Presentations of a match, one a file. They return text and print nothing."""
