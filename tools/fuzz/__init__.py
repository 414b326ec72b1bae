"""libFuzzer targets over the C core, and their seeds. `make fuzz` builds and runs them."""
