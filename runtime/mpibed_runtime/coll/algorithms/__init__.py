"""Collective algorithms, shared by the blocking and the nonblocking components.

Each takes a `Channel` and then the arguments of its slot (`core/collectives.py`), and is a `Schedule`.
All are right for any size, root and operation, unless they say otherwise.
"""
