"""Historical bugs, one module each. See `registry` for what a module holds."""
