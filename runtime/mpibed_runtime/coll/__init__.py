"""The coll framework: collective operations. `base/component.py` says how to write a component."""
