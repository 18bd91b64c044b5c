# State from the first session, MCA variables among it, outlived its owner (probable fixes 67d2215191,
# be59665315).
title: Opening a session again crashes
issue: https://github.com/open-mpi/ompi/issues/12854
affected: ">=5.0.0,<5.0.6"
requires:
  release: ">=5.0"

files:
  prog.py: |
    """Open and close an MPI session three times in one process."""
    import mpi4py

    mpi4py.rc.initialize = False
    from mpi4py import MPI

    for _ in range(3):
        session = MPI.Session.Init()
        group = MPI.Group.Create_from_session_pset(session, "mpi://WORLD")
        MPI.Intracomm.Create_from_group(group, "again").Free()
        group.Free()
        session.Finalize()
    print("done")

run: mpirun --bind-to none -n 2 --mca pml ob1 python prog.py

symptom:
  signal: SIGSEGV
expect:
  stdout: {lines: ["done", "done"]}
