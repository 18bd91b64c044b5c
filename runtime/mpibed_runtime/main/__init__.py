"""The commands of an installation, which wire the layers below together.

`install` writes the commands. Each runs a function of this package: `mpirun` (continued in `command_line`),
`daemon`, `ompi_info`, `srun` and `task` for Slurm, and in `hangs` the two commands by which the harness looks
into a running job.
"""
