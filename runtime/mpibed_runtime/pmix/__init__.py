"""What a rank learns from its launcher, and the modex, by which ranks publish values such as their addresses.

A rank has a `client.Client`, which `connection` connects to the `server.Server` in its node's daemon. `modex`
is the exchange at start-up. Messages are encoded by `wire`. The daemon and mpirun both run a `loop.Loop`.
"""
