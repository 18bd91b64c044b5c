"""What the osc components share."""
