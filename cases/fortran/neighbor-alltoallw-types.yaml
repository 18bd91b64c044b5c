# The binding converted as many datatypes as the communicator has ranks, though there is one for each
# neighbour. The others were whatever lay behind them on the heap (fix ee9b9baa0).
title: MPI_Neighbor_alltoallw in Fortran fails with more neighbours than ranks
issue: https://github.com/open-mpi/ompi/issues/13790
affected: "<5.0.11"

files:
  halo.f90: |
    program halo
      implicit none
      include 'mpif.h'
      integer :: ring, sent(2), received(2), counts(2), types(2), ierror
      integer(MPI_ADDRESS_KIND) :: offsets(2)
      integer, allocatable :: first(:), second(:)
      call MPI_Init(ierror)
      call MPI_Cart_create(MPI_COMM_WORLD, 1, [1], [.true.], .false., ring, ierror)
      call MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN, ierror)
      sent = 7
      received = 0
      counts = 1
      types = MPI_INTEGER
      offsets = [0, 4]
      ! The binding gets these two blocks next, so that it finds the same there in every run.
      allocate(first(4), second(4), source=0)
      deallocate(first, second)
      call MPI_Neighbor_alltoallw(sent, counts, offsets, types, received, counts, offsets, types, ring, ierror)
      if (ierror == MPI_ERR_TYPE) print '(a)', 'MPI_ERR_TYPE'
      print '(a, 2(1x, i0))', 'received', received
      call MPI_Finalize(ierror)
    end program

run: |
  mpifort halo.f90 -o halo
  mpirun -n 1 ./halo

symptom:
  stdout: {lines: ["MPI_ERR_TYPE", "received 0 0"]}
expect:
  stdout: {lines: ["received 7 7"]}
