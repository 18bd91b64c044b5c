"""Open MPI's Modular Component Architecture (MCA), and the steps that a defect may replace.

A `parameter.Parameter` declares a variable, and `variables.Variables` finds its value for one process. A
`component.Framework` finds and loads its components. `help.HelpError` is a failure to show to the user.
`step.step` marks a function that defects can patch.
"""
