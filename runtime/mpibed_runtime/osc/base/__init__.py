"""What the osc components share.

`module` has their interface, and `selection` the rule that picks one. `memory` describes an `Access` and
performs it. `messages` has a module that works over any pml, on which most components build.
"""
