"""Pure functions on counts and arrays. No I/O."""
