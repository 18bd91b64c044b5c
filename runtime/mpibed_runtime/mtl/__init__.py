"""Matching transport layers: the networks that pml/cm runs on."""
