! What the modules `mpi` and `mpi_f08` share.
module mpi_f08_types
implicit none
type, bind(C) :: MPI_Status
    integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR
    integer :: internal(3)
end type
$types
interface
    subroutine MPI_F_sync_reg(buf)
        !GCC$$ ATTRIBUTES NO_ARG_CHECK :: buf
        type(*) :: buf(*)
    end subroutine
    subroutine MPI_Pcontrol(level)
        integer :: level
    end subroutine
end interface
end module

module mpi
use mpi_f08_types
implicit none
include "mpif.h"
$f77_interfaces
end module

module mpi_f08
use mpi_f08_types
implicit none
$f08_constants
$common
abstract interface
    subroutine MPI_User_function(invec, inoutvec, len, datatype)
        use, intrinsic :: iso_c_binding, only: c_ptr
        import
        type(c_ptr), value :: invec, inoutvec
        integer :: len
        type(MPI_Datatype) :: datatype
    end subroutine
    subroutine MPI_Comm_copy_attr_function(oldcomm, keyval, extra_state, val_in, val_out, flag, ierror)
        import
        type(MPI_Comm) :: oldcomm
        integer :: keyval, ierror
        integer(8) :: extra_state, val_in, val_out
        logical :: flag
    end subroutine
    subroutine MPI_Type_copy_attr_function(oldtype, keyval, extra_state, val_in, val_out, flag, ierror)
        import
        type(MPI_Datatype) :: oldtype
        integer :: keyval, ierror
        integer(8) :: extra_state, val_in, val_out
        logical :: flag
    end subroutine
    subroutine MPI_Win_copy_attr_function(oldwin, keyval, extra_state, val_in, val_out, flag, ierror)
        import
        type(MPI_Win) :: oldwin
        integer :: keyval, ierror
        integer(8) :: extra_state, val_in, val_out
        logical :: flag
    end subroutine
    subroutine MPI_Comm_delete_attr_function(comm, keyval, val, extra_state, ierror)
        import
        type(MPI_Comm) :: comm
        integer :: keyval, ierror
        integer(8) :: val, extra_state
    end subroutine
    subroutine MPI_Type_delete_attr_function(datatype, keyval, val, extra_state, ierror)
        import
        type(MPI_Datatype) :: datatype
        integer :: keyval, ierror
        integer(8) :: val, extra_state
    end subroutine
    subroutine MPI_Win_delete_attr_function(win, keyval, val, extra_state, ierror)
        import
        type(MPI_Win) :: win
        integer :: keyval, ierror
        integer(8) :: val, extra_state
    end subroutine
    subroutine MPI_Comm_errhandler_function(comm, error_code)
        import
        type(MPI_Comm) :: comm
        integer :: error_code
    end subroutine
    subroutine MPI_Win_errhandler_function(win, error_code)
        import
        type(MPI_Win) :: win
        integer :: error_code
    end subroutine
    subroutine MPI_File_errhandler_function(file, error_code)
        import
        type(MPI_File) :: file
        integer :: error_code
    end subroutine
    subroutine MPI_Session_errhandler_function(session, error_code)
        import
        type(MPI_Session) :: session
        integer :: error_code
    end subroutine
    subroutine MPI_Grequest_query_function(extra_state, status, ierror)
        import
        integer(8) :: extra_state
        type(MPI_Status) :: status
        integer :: ierror
    end subroutine
    subroutine MPI_Grequest_free_function(extra_state, ierror)
        integer(8) :: extra_state
        integer :: ierror
    end subroutine
    subroutine MPI_Grequest_cancel_function(extra_state, complete, ierror)
        integer(8) :: extra_state
        logical :: complete
        integer :: ierror
    end subroutine
end interface
$f08_interfaces
end module

! Open MPI's extensions. Their functions end the job with their names, since the runtime lacks them.
module mpi_ext
use mpi, only: MPIX_ERR_PROC_FAILED => MPI_ERR_PROC_FAILED, MPIX_ERR_REVOKED => MPI_ERR_REVOKED, &
    MPIX_ERR_PROC_FAILED_PENDING => MPI_ERR_PROC_FAILED_PENDING
end module

module mpi_f08_ext
use mpi_ext
end module
