! What Fortran passes in its own way, on 3 ranks: strings, indexes, sentinels and callbacks. It holds for any MPI.
module old_style
    use mpi
    implicit none
contains
    subroutine check(holds, what)
        logical :: holds
        character(len=*) :: what
        integer :: ierror
        if (holds) return
        print *, "wrong: ", what
        call MPI_Abort(MPI_COMM_WORLD, 9, ierror)
    end subroutine

    subroutine add_extra(comm, key, extra, value_in, value_out, flag, ierror)
        integer :: comm, key, ierror
        integer(MPI_ADDRESS_KIND) :: extra, value_in, value_out
        logical :: flag
        value_out = value_in + extra
        flag = .true.
        ierror = MPI_SUCCESS
    end subroutine

    subroutine with_integers(rank)
        integer :: rank, info, key, dup, index, ierror, got, requests(2), status(MPI_STATUS_SIZE)
        integer(MPI_ADDRESS_KIND) :: value, extra
        character(len=8) :: text
        double precision :: pair(2)
        logical :: flag

        extra = 5
        call MPI_Info_create(info, ierror)
        call MPI_Info_set(info, " key  ", " a b ", ierror)
        text = "xxxxxxxx"
        call MPI_Info_get(info, "key", 8, text, flag, ierror)
        call check(flag .and. text == "a b", "strings")

        requests = MPI_REQUEST_NULL
        call MPI_Irecv(got, 1, MPI_INTEGER, 0, 4, MPI_COMM_SELF, requests(2), ierror)
        call MPI_Send(rank, 1, MPI_INTEGER, 0, 4, MPI_COMM_SELF, ierror)
        call MPI_Waitany(2, requests, index, status, ierror)
        call check(index == 2 .and. status(MPI_TAG) == 4, "index and status")
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)

        pair = [dble(mod(rank, 2)), dble(rank)]
        call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, ierror)
        call check(all(pair == 1), "maxloc in place")

        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
        call check(32767 <= value .and. value <= huge(1), "a predefined attribute")
        call MPI_Comm_create_keyval(add_extra, MPI_COMM_NULL_DELETE_FN, key, extra, ierror)
        call MPI_Comm_set_attr(MPI_COMM_SELF, key, extra * 2**30, ierror)
        call MPI_Comm_dup(MPI_COMM_SELF, dup, ierror)
        call MPI_Comm_get_attr(dup, key, value, flag, ierror)
        call check(value == extra * 2**30 + extra, "a copied attribute")

        call MPI_Type_struct(3, [1, 1, 1], [-4, 0, 22], [MPI_LB, MPI_REAL, MPI_UB], dup, ierror)
        call MPI_Type_get_extent(dup, value, extra, ierror)
        call check(value == -4 .and. extra == 26, "markers of bounds")
    end subroutine
end module

program tour
    use, intrinsic :: iso_c_binding
    use old_style, only: check, with_integers
    use mpi_f08
    implicit none
    integer :: rank, total, bytes, dims(1), coords(1)
    integer, pointer :: memory(:)
    logical :: periods(1)
    type(c_ptr) :: address
    type(MPI_Comm) :: ring
    type(MPI_Op) :: op
    type(MPI_Status) :: status

    call MPI_Init()
    call MPI_Comm_rank(rank=rank, comm=MPI_COMM_WORLD)
    call with_integers(rank)

    call MPI_Cart_create(MPI_COMM_WORLD, 1, [3], [.true.], .false., ring)
    call MPI_Cart_get(ring, 1, dims, periods, coords)
    call check(periods(1) .and. coords(1) == rank .and. ring /= MPI_COMM_NULL, "logicals")
    call MPI_Op_create(add, .true., op)
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, op, ring)
    call check(total == 3, "an operation")

    call MPI_Alloc_mem(8_MPI_ADDRESS_KIND, MPI_INFO_NULL, address)
    call c_f_pointer(address, memory, [2])
    call MPI_Sendrecv([7, 8], 2, MPI_INTEGER, rank, 0, memory, 2, MPI_INTEGER, rank, 0, ring, status)
    call MPI_Sizeof(memory, bytes)
    call check(memory(2) == 8 .and. status%MPI_SOURCE == rank .and. bytes == 4, "memory")
    call MPI_Free_mem(memory)
    print '(a, i0, a)', "rank ", rank, " is done"
    call MPI_Finalize()
contains
    subroutine add(invec, inoutvec, len, datatype)
        type(c_ptr), value :: invec, inoutvec
        integer :: len
        type(MPI_Datatype) :: datatype
        integer, pointer :: a, b
        call c_f_pointer(invec, a)
        call c_f_pointer(inoutvec, b)
        if (datatype == MPI_INTEGER .and. len == 1) b = a + b
    end subroutine
end program
