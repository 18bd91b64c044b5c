"""One-sided communication. One component is selected for each window: see `base.selection`."""
