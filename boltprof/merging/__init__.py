"""Adds profiles up, one at a time. `steps.merge` is the way in."""
