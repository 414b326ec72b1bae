"""Real programs and their BOLT profiles, built from packaged static libraries and sources."""
