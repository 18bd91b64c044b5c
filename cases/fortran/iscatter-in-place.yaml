# The binding looked for Fortran's MPI_IN_PLACE in the send buffer, so the root's block was written to the
# common block of that name (fix 3548b36d8).
title: MPI_Iscatter in Fortran takes MPI_IN_PLACE for a receive buffer
issue: https://github.com/open-mpi/ompi/pull/5541
affected: "<3.1.2"

files:
  scatter.f90: |
    program scatter
      implicit none
      include 'mpif.h'
      integer :: blocks(1), request, ierror
      call MPI_Init(ierror)
      blocks = 4711
      call MPI_Iscatter(blocks, 1, MPI_INTEGER, MPI_IN_PLACE, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, request, ierror)
      call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
      print '(a, l1)', 'MPI_IN_PLACE holds the block: ', MPI_IN_PLACE == 4711
      call MPI_Finalize(ierror)
    end program

run: |
  mpifort scatter.f90 -o scatter
  mpirun -n 1 ./scatter

symptom:
  stdout: {lines: ["MPI_IN_PLACE holds the block: T"]}
expect:
  stdout: {lines: ["MPI_IN_PLACE holds the block: F"]}
