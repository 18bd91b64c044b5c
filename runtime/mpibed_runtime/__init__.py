"""A Python MPI that is built like Open MPI.

The harness uses only `mpibed_runtime.public`. Every rank imports this file, so it stays empty.
"""
