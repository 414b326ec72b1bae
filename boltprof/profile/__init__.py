"""A loaded profile: its two stores, and the public views of them."""
