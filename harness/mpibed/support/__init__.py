"""What every other package uses, and what knows nothing of cases, nodes or MPI jobs.

`errors` has the ways in which a command ends early, and `limits` the largest input that is accepted. `store`
is the user's cache. `output_files` writes files whole, and `text` keeps what users wrote harmless.
"""
