# With MPI_STATUS_IGNORE, the binding returned false without asking the request (fix ca4a58a31).
title: MPI_Request_get_status in Fortran never reports completion with MPI_STATUS_IGNORE
issue: https://github.com/open-mpi/ompi/issues/13671
affected: "<5.0.10"
defect: get-status-needs-status

files:
  peek.f90: |
    program peek
      implicit none
      include 'mpif.h'
      integer :: request, status(MPI_STATUS_SIZE), nothing, ierror
      logical :: with_status, without
      call MPI_Init(ierror)
      call MPI_Irecv(nothing, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, request, ierror)
      call MPI_Request_get_status(request, with_status, status, ierror)
      call MPI_Request_get_status(request, without, MPI_STATUS_IGNORE, ierror)
      print '(a, l1, a, l1)', 'with a status ', with_status, ', without ', without
      call MPI_Wait(request, status, ierror)
      call MPI_Finalize(ierror)
    end program

run: |
  mpifort peek.f90 -o peek
  mpirun -n 1 ./peek

symptom:
  stdout: {lines: ["with a status T, without F"]}
expect:
  stdout: {lines: ["with a status T, without T"]}
