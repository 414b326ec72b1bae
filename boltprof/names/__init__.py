"""Function names: BOLT's, those that last from build to build, and those that people read."""
