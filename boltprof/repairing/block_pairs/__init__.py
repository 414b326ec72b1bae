"""Finds the new blocks and edges of a changed function's old ones."""
