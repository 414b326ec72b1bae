"""One function of a match, looked at closely: its blocks and counts, and where its entry stops fitting."""
