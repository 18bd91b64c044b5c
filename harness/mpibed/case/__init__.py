"""The case format: its model, limits, loading and validation."""
