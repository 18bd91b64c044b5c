# The bug is a compile error, so the symptom names it. gfortran's quotation marks depend on the locale.
title: mpi_f08 lacks MPI_Status_f082f
issue: https://github.com/open-mpi/ompi/issues/12587
affected: ">=4.0.0,<5.0.5"

files:
  convert.f90: |
    program convert
      use mpi_f08, only: MPI_Init, MPI_Finalize, MPI_Status, MPI_Status_f082f, MPI_STATUS_SIZE
      implicit none
      type(MPI_Status) :: modern
      integer :: legacy(MPI_STATUS_SIZE)
      call MPI_Init()
      modern%MPI_TAG = 17
      call MPI_Status_f082f(modern, legacy)
      print '(a,i0)', 'tag ', legacy(2)
      call MPI_Finalize()
    end program

run: |
  LC_ALL=C mpifort convert.f90 -o convert
  mpirun -n 1 ./convert

symptom:
  exit: nonzero
  stderr: {contains: "Symbol 'mpi_status_f082f' referenced at (1) not found in module 'mpi_f08'"}
expect:
  stdout: {lines: ["tag 17"]}
