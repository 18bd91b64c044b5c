"""Runs scripts and cases.

`testbed.Testbed` joins a cluster, a target and a back end, and is the only way in which a script is run.
`cases.run_case` puts prediction, repeats and the verdict around it. `planning` lists the runs of a command,
and `suite` works through them. `stacks` tells where ranks crashed or hung.
`staging` gets nodes ready, `gathering` runs the script there, and the other modules are steps of those two.
"""
