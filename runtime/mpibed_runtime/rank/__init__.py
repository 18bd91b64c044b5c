"""Turns an operating-system process into a rank.

`process.build_process` joins the job and applies the defects; `singleton` stands in for mpirun where there is
none. `watcher` tells mpirun when the rank is blocked, which `threads` helps to decide, and `stacks` says
where. `warm` loads into a daemon what its forked ranks share. `catalogue` knows every MCA variable.
"""
