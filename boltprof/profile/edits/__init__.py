"""New profiles from old ones. `steps` decides; `blocks` and `records` do it to each store's columns."""
