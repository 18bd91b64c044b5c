# Three source files were missing from the build of mpi_f08's profiling interface (fix d9e05e1d0).
title: A program that calls PMPI_Group_from_session_pset of mpi_f08 does not link
issue: https://github.com/open-mpi/ompi/pull/12959
affected: ">=5.0.0,<5.0.7"
requires:
  release: ">=5.0"

files:
  profiled.f90: |
    program profiled
      use mpi_f08
      implicit none
      type(MPI_Session) :: session
      type(MPI_Group) :: group
      integer :: members
      call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
      call PMPI_Group_from_session_pset(session, 'mpi://SELF', group)
      call MPI_Group_size(group, members)
      print '(a, i0)', 'members: ', members
      call MPI_Group_free(group)
      call MPI_Session_finalize(session)
    end program

run: mpifort profiled.f90 -o profiled && mpirun -n 1 ./profiled

symptom:
  stderr: {contains: ["undefined reference", "pmpi_group_from_session_pset_f08_"]}
expect:
  stdout: {lines: ["members: 1"]}
