"""The parts of MPI that need several frameworks at once.

`startup` opens and selects the frameworks in Open MPI's order. `Communicators` creates and frees
communicators, with `split`, `intercomm` and `topologies` for the special kinds. A `Window` checks the epochs
of one-sided calls, and leaves moving the data to its osc module.
"""
