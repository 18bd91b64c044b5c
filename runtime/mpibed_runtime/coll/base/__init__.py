"""What the coll components share.

`component` has their interface, `slots` the names of the operations, and `select` the rule that picks a
provider for each. `schedule` runs an algorithm, either to its end or in the background.
"""
