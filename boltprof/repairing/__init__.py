"""Carries a stale profile to a new binary. `steps.py` runs the steps, and each has a file."""
