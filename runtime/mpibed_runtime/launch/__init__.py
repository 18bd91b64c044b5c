"""mpirun and the node daemon: from a command line to running ranks, and back to an exit status.

In mpirun, `options` reads the command line and `rmaps` places the ranks. `launcher.Launcher` starts a daemon
on each node through `agent`, and sends each its part of the `plan.LaunchPlan`. The `job.Universe` then
follows the ranks until all have exited, or there is an `endings.Ending`. `dynamic` answers their requests,
and launches the jobs that they spawn.

On each node, `daemon.Daemon` starts the ranks of each `ranks.RankProgram` inside a `session.Session`.
`source` and `interpreter` let it fork Python ranks. `hangs` explains a job that does not end.
"""
