"""Recordings: perf.data, the text of perf script, and pre-aggregated branches."""
