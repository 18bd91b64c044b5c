"""What io components share: their interface in `module`, `selection`, and file views in `view`."""
