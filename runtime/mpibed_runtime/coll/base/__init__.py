"""What the coll components share: their interface, selection, and the running of algorithms."""
