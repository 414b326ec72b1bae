"""Targets that take a profile through the whole library, in a Python that host.c embeds."""
