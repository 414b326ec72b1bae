"""Finds the new function of each old entry."""
