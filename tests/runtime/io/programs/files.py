"""MPI-IO, checked against what plain reads of the file show."""

import os
import random
import struct
from contextlib import contextmanager
from pathlib import Path

import numpy
from checking import blank, fails, ints, rank, run_checks, size, world
from mpi4py import MPI

NEW = MPI.MODE_CREATE | MPI.MODE_RDWR | MPI.MODE_DELETE_ON_CLOSE


@contextmanager
def opened(contents=b"", amode=NEW, info=MPI.INFO_NULL):
    if rank == 0:
        Path("data").write_bytes(bytes(contents))
    world.Barrier()
    file = MPI.File.Open(world, "data", amode, info)
    yield file
    file.Close()
    world.Barrier()


def on_disk(file):
    file.Sync()
    world.Barrier()
    contents = Path("data").read_bytes()
    world.Barrier()
    return contents


def check_a_distributed_array_lies_in_the_file_in_its_global_order():
    whole = numpy.arange(7 * 10, dtype="i").reshape(7, 10)
    own = whole[:, [column for column in range(10) if column // 2 % size == rank]].copy()
    distributions = [MPI.DISTRIBUTE_NONE, MPI.DISTRIBUTE_CYCLIC]
    darray = MPI.INT.Create_darray(size, rank, whole.shape, distributions, [-1, 2], [1, size]).Commit()
    with opened() as file:
        file.Set_view(12, MPI.INT, darray)
        file.Write_all(own)
        assert on_disk(file) == bytes(12) + whole.tobytes()
        file.Set_view(12, MPI.INT, MPI.INT.Create_subarray(whole.shape, [2, 3], [rank, 4]).Commit())
        block = numpy.zeros((2, 3), "i")
        file.Iread_all(block).Wait()
        assert (block == whole[rank : rank + 2, 4:7]).all()


def check_random_views_with_holes():
    chance = random.Random(rank)
    with opened(ints(range(2000)), info=MPI.Info.Create({"cb_buffer_size": "64"})) as file:
        for _ in range(15):
            cells = sorted(chance.sample(range(12), chance.randint(1, 6)))
            extent, skipped = chance.randint(12, 20), chance.randint(0, 5)
            offset, count = chance.randint(0, 9), chance.randint(0, 30)
            tile = MPI.INT.Create_indexed_block(1, cells).Create_resized(0, 4 * extent).Commit()
            seen = [skipped + repeat * extent + cell for repeat in range(40) for cell in cells]
            file.Set_view(4 * skipped, MPI.INT, tile)
            assert file.Get_byte_offset(offset) == 4 * seen[offset]
            for read in (file.Read_at, file.Read_at_all):
                got = blank(count)
                read(offset, got)
                assert got.tolist() == seen[offset : offset + count]


def check_memory_with_holes():
    with opened() as file:
        every_other = MPI.INT.Create_vector(2, 1, 2).Commit()
        file.Write_at_all(8 * rank, [ints([rank, 99, -rank]), 1, every_other])
        assert on_disk(file) == ints(sign * each for each in range(size) for sign in (1, -1)).tobytes()
        got = blank(3)
        file.Read_at(8 * rank, [got, 1, every_other])
        assert got.tolist() == [rank, -1, -rank]


def check_a_read_stops_at_the_end_of_the_file():
    status = MPI.Status()
    with opened(ints(range(5))) as file:
        file.Set_view(0, MPI.INT)
        got = blank(4)
        file.Read_at(3, got, status)
        assert (got.tolist(), status.Get_count(MPI.INT)) == ([3, 4, -1, -1], 2)
        file.Read_at(9, got, status)
        assert status.Get_count(MPI.INT) == 0
        file.Read_all([got, 0 if rank else 2, MPI.INT], status)
        assert status.Get_count(MPI.INT) == file.Get_position() == (0 if rank else 2)
        file.Seek(-1, MPI.SEEK_END)
        assert file.Get_position() == 4


def check_ordered_and_shared_accesses():
    with opened() as file:
        file.Set_view(0, MPI.INT)
        file.Write_ordered(ints([rank] * rank))
        ordered = [each for each in range(size) for _ in range(each)]
        assert on_disk(file) == ints(ordered).tobytes()
        for turn in range(20):
            file.Write_shared(ints([100 * rank + turn]))
        written = numpy.frombuffer(on_disk(file), "i")[len(ordered) :]
        assert sorted(written) == [100 * each + turn for each in range(size) for turn in range(20)]
        assert file.Get_position_shared() == len(ordered) + 20 * size
        world.Barrier()
        file.Seek_shared(0)
        got = blank(rank)
        file.Read_ordered_begin(got)
        file.Read_ordered_end(got)
        assert got.tolist() == [rank] * rank


def check_appending():
    with opened(b"head", MPI.MODE_WRONLY | MPI.MODE_APPEND) as file:
        assert file.Get_position() == file.Get_position_shared() == 4
        world.Barrier()
        file.Write_ordered(bytes([rank]))
        assert on_disk(file) == b"head" + bytes(range(size))


def check_a_sequential_view_starts_at_the_shared_pointer():
    with opened(ints([-5, *range(size)]), MPI.MODE_RDONLY | MPI.MODE_SEQUENTIAL) as file:
        got = blank(1)
        if rank == 0:
            file.Read_shared(got)
        world.Barrier()
        file.Set_view(MPI.DISPLACEMENT_CURRENT, MPI.INT)
        file.Read_ordered(got)
        assert (file.Get_view()[0], got[0]) == (4, rank)


def check_external32_is_big_endian():
    with opened() as file:
        file.Set_view(0, MPI.INT, datarep="external32")
        file.Write_at(rank, ints([rank + 1]))
        assert on_disk(file) == struct.pack(f">{size}i", *range(1, size + 1))
        got = blank(size)
        file.Read_at(0, got)
        assert got.tolist() == list(range(1, size + 1))


def check_atomic_writes_do_not_mix():
    with opened() as file:
        file.Set_view(0, MPI.INT, MPI.INT.Create_vector(200, 1, 2).Commit())
        file.Set_atomicity(True)
        got = blank(200)
        for _ in range(10):
            file.Write_at(0, ints([rank] * 200))
            file.Read_at(0, got)
            assert len(set(got)) == 1


def check_sizes():
    with opened(b"abcdef") as file:
        file.Set_size(3)
        file.Preallocate(2)
        assert on_disk(file) == b"abc"
        file.Preallocate(5)
        assert on_disk(file).startswith(b"abc") and file.Get_size() >= 5


def check_nothing_is_left_behind():
    with opened():
        pass
    assert not [name for name in os.listdir() if "data" in name]


def check_error_classes():
    with fails(MPI.ERR_NO_SUCH_FILE):
        MPI.File.Open(world, "absent")
    with fails(MPI.ERR_NO_SUCH_FILE):
        MPI.File.Delete("absent")
    with fails(MPI.ERR_AMODE):
        MPI.File.Open(world, "absent", MPI.MODE_RDONLY | MPI.MODE_CREATE)
    with fails(MPI.ERR_FILE):
        MPI.FILE_NULL.Get_size()
    with opened(b"x", MPI.MODE_RDONLY) as file:
        with fails(MPI.ERR_FILE_EXISTS):
            MPI.File.Open(world, "data", NEW | MPI.MODE_EXCL)
        with fails(MPI.ERR_READ_ONLY):
            file.Write(b"y")
        with fails(MPI.ERR_UNSUPPORTED_DATAREP):
            file.Set_view(datarep="mine")
        with fails(MPI.ERR_TYPE):
            file.Set_view(0, MPI.INT, MPI.INT.Create_indexed_block(1, [2, 0]).Commit())
    with opened(b"x", MPI.MODE_WRONLY) as file, fails(MPI.ERR_ACCESS):
        file.Read(bytearray(1))


def check_the_handler_of_the_null_file_serves_open():
    codes = []
    MPI.FILE_NULL.Set_errhandler(MPI.File.Create_errhandler(lambda file, code: codes.append(code)))
    with fails(MPI.ERR_NO_SUCH_FILE):
        MPI.File.Open(world, "absent")
    MPI.FILE_NULL.Set_errhandler(MPI.ERRORS_RETURN)
    assert codes == [MPI.ERR_NO_SUCH_FILE]


run_checks(globals())
