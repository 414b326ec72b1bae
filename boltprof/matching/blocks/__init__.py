"""Places a profile of blocks and hashes, as YAML holds, on a binary."""
