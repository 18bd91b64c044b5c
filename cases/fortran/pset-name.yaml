# A Fortran string must be padded with blanks. The name of set 0 is mpi://WORLD.
title: MPI_Session_get_nth_pset leaves junk after the name in Fortran
issue: https://github.com/open-mpi/ompi/issues/12084
affected: ">=5.0.0,<5.0.2"

requires: {release: ">=5.0.0"}

files:
  names.F90: |
    program names
       use mpi_f08
       implicit none
       type(MPI_Session) :: ses
       character(len=40) :: label
       integer :: room
       call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, ses)
       room = 0
       call MPI_Session_get_nth_pset(ses, MPI_INFO_NULL, 0, room, label)
       label = repeat('#', 40)
       call MPI_Session_get_nth_pset(ses, MPI_INFO_NULL, 0, room, label)
       print '(a,i0,a)', 'set 0 has ', len_trim(label), ' characters'
       call MPI_Session_finalize(ses)
    end program names

run: |
  mpifort names.F90 -o names
  mpirun -n 1 ./names

symptom:
  stdout: {lines: ["set 0 has 40 characters"]}
expect:
  stdout: {lines: ["set 0 has 11 characters"]}
