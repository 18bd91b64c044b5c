# Strings were copied to Fortran by a function that always ends them with a zero byte (fixes 147548988 and
# cc72cc7d9).
title: A value that fills a Fortran string loses its last character
issue: https://github.com/open-mpi/ompi/pull/13382
affected: ">=5.0.0,<5.0.9"
defect: fortran-string-terminated

files:
  value.f90: |
    program value
      implicit none
      include 'mpif.h'
      integer :: info, ierror
      logical :: found
      character(len=4) :: text
      call MPI_Init(ierror)
      call MPI_Info_create(info, ierror)
      call MPI_Info_set(info, 'colour', 'blue', ierror)
      call MPI_Info_get(info, 'colour', len(text), text, found, ierror)
      print '(a, a, i0)', text(1:3), ' and then character ', ichar(text(4:4))
      call MPI_Info_free(info, ierror)
      call MPI_Finalize(ierror)
    end program

run: |
  mpifort value.f90 -o value
  mpirun -n 1 ./value

symptom:
  stdout: {lines: ["blu and then character 0"]}
expect:
  stdout: {lines: ["blu and then character 101"]}
