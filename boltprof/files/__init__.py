"""Bytes in and out: sources, compression, lines and whole files."""
