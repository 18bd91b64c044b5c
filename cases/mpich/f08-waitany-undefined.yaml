# The binding added 1 to every index, to count from 1 as Fortran does, and so to MPI_UNDEFINED (fix 011d9ee316).
title: MPI_Waitany of mpi_f08 does not return MPI_UNDEFINED
issue: https://github.com/pmodels/mpich/issues/6989
affected: {mpich: ">=4.1.2,<4.2.2"}
requires:
  target: real
  release: {mpich: ">=4.1.2"}  # older builds on conda-forge have no mpi_f08

files:
  waitany.f90: |
    program waitany
      use mpi_f08
      implicit none
      type(MPI_Request) :: requests(2)
      type(MPI_Status) :: status
      integer :: which
      call MPI_Init()
      requests = MPI_REQUEST_NULL
      call MPI_Waitany(2, requests, which, status)
      print '(a, i0)', 'index - MPI_UNDEFINED = ', which - MPI_UNDEFINED
      call MPI_Finalize()
    end program

run: |
  mpifort waitany.f90 -o waitany
  mpiexec -n 1 ./waitany

symptom:
  stdout: {lines: ["index - MPI_UNDEFINED = 1"]}
expect:
  stdout: {lines: ["index - MPI_UNDEFINED = 0"]}
