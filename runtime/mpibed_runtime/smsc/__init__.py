"""Shared-memory single copy: reading and writing the memory of a peer on the same node."""
