"""The coll framework: collective operations.

A `Component` offers a `Module` for each new communicator, and `CollFramework` fills the communicator's table
from the offers. `base/component.py` says how to write a component. `algorithms/` holds what they share, and
every other module here is one component.
"""
