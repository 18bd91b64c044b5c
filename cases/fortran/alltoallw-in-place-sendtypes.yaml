# The binding converted the send datatypes even with MPI_IN_PLACE, where that argument means nothing (fix
# fbf7d31fd).
title: MPI_Alltoallw in Fortran reads the send datatypes when it is in place
issue: https://github.com/open-mpi/ompi/issues/5459
affected: "<4.0.2"

files:
  inplace.f90: |
    program inplace
      implicit none
      include 'mpif.h'
      integer :: rank, blocks(2), ierror
      integer, allocatable :: unused(:)  ! never allocated, so its address is null
      call MPI_Init(ierror)
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
      blocks = [10 * rank, 10 * rank + 1]
      print '(a)', 'exchanging'
      flush(6)
      call MPI_Alltoallw(MPI_IN_PLACE, [0, 0], [0, 0], unused, blocks, [1, 1], [0, 4], &
                         [MPI_INTEGER, MPI_INTEGER], MPI_COMM_WORLD, ierror)
      print '(a, i0, a, 2(1x, i0))', 'rank ', rank, ' has', blocks
      call MPI_Finalize(ierror)
    end program

run: |
  mpifort inplace.f90 -o inplace
  mpirun -n 2 ./inplace

symptom:
  signal: SIGSEGV
  stdout: {contains: exchanging, lacks: [rank 0 has, rank 1 has]}
expect:
  stdout: {lines: ["exchanging", "exchanging", "rank 0 has 0 10", "rank 1 has 1 11"]}
