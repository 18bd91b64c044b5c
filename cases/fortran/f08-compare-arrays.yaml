# The comparison operators of mpi_f08's handles were not elemental (fix 598d55a51).
title: An array of mpi_f08 handles cannot be compared with a handle
issue: https://github.com/open-mpi/ompi/issues/10057
affected: "<4.1.3"

files:
  nulls.f90: |
    program nulls
      use mpi_f08
      implicit none
      type(MPI_Request) :: requests(3)
      call MPI_Init()
      requests = MPI_REQUEST_NULL
      print '(i0, a)', count(requests == MPI_REQUEST_NULL), ' are null'
      call MPI_Finalize()
    end program

run: mpifort nulls.f90 -o nulls && mpirun -n 1 ./nulls

symptom:
  stderr: {contains: ["Operands of comparison operator", "TYPE(mpi_request)/TYPE(mpi_request)"]}
expect:
  stdout: {lines: ["3 are null"]}
