"""Real programs and their BOLT profiles, linked from packaged static libraries."""
