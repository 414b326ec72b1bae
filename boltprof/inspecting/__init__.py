"""One function of a match, looked at closely: finding it, its callers, and where its entry stops fitting."""
