"""Places a profile of records keyed by name and offset, as fdata holds, on a binary."""
