"""The osc framework: one-sided communication.

Each window selects one `OscComponent`, which builds the `OscModule` that moves the window's data and keeps
its locks. `base/` has the interface and the selection rule, and every other module here is one component.
"""
