!     MPI for Fortran, as the mpibed runtime offers it.
!     This file suits both fixed and free form.
$constants
$common
      external MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, MPI_DUP_FN
