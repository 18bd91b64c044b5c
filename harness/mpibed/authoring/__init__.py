"""Tools that write cases: the work of `mpibed new`, `shrink` and `bisect`.

`paste` reads a bug report into a `Report`, and `draft` makes a `Draft` of a case from it, on the cluster that
`layout` works out. `record` runs a case on a bad and a good target, and `contrast` proposes its checks.
`shrink` makes a case smaller, and `bisection` finds the affected releases. `script` edits their bash.
"""
