"""Tools that write cases: the work of `mpibed new`, `search`, `shrink` and `bisect`.

`reading` finds what a bug thread says, `drafting` makes a case of that, and `verify` proves the draft.
`record` runs a case on a bad and a good target, and `contrast` proposes its checks. `known_bugs` searches the
bundled cases. `shrink` makes a case smaller, and `bisection` finds the affected releases. `script` reads and
edits their bash, with `slurm_options` for the commands of Slurm.
"""
