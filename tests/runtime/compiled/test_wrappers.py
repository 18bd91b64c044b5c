"""mpicc and its siblings, alone and from build systems."""

import pytest

from tests.harness.host import skip_without

CXX = """
#include <mpi.h>
#include <iostream>
#include <stdexcept>
int main(int argc, char **argv)
{
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    try { throw std::runtime_error("size"); }
    catch (const std::exception &error) { std::cout << error.what() << ' ' << size << std::endl; }
    return MPI_Finalize();
}
"""
FORTRAN = """
      program p
      {use}
      integer n, ierror
      call MPI_Init(ierror)
      n = 1
      call MPI_Allreduce(MPI_IN_PLACE, n, 1, MPI_INTEGER, MPI_SUM,      &
     &                   MPI_COMM_WORLD, ierror)
      print '(a, i0)', 'size ', n
      call MPI_Finalize(ierror)
      end
"""
CMAKE = """
cmake_minimum_required(VERSION 3.10)
project(p CXX Fortran)
find_package(MPI REQUIRED)
add_executable(cxx p.cpp)
target_link_libraries(cxx MPI::MPI_CXX)
add_executable(fortran p.f90)
target_link_libraries(fortran MPI::MPI_Fortran)
"""
TWO = "size 2\nsize 2\n"


@skip_without("gfortran")
@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("p.f", "include 'mpif.h'"),
        ("p.f90", "include 'mpif.h'"),
        ("p.f90", "use mpi"),
        ("p.F90", "use mpi_f08"),
    ],
)
def test_each_fortran_binding_loaded_and_executed(mpi, name, use):
    script = f"mpifort -std=f2008 {name}; mpirun -n 2 ./a.out; mpirun -n 2 env ./a.out"
    assert mpi(script, files={name: FORTRAN.format(use=use)}).stdout == TWO * 2


@skip_without("g++")
def test_a_parallel_make_needs_no_library_from_the_cache(mpi):
    """Nothing here tells the harness that the script compiles, so the wrappers build the library."""
    rules = "all: a b\na b:\n\tmpicxx -Wall -Wextra -Werror -x c++ -c source -o $@.o\n\tmpic++ $@.o -o $@\n"
    files = {"Makefile": rules, "source": CXX, "build": "make -s -j 2"}
    assert mpi("sh build; mpirun -n 1 ./a : -n 1 ./b", files=files).stdout == TWO


@skip_without("cmake")
@skip_without("gfortran")
def test_cmake_finds_it(mpi):
    files = {"CMakeLists.txt": CMAKE, "p.cpp": CXX, "p.f90": FORTRAN.format(use="use mpi_f08")}
    script = "cmake . >&2; make >&2; mpirun -n 2 ./cxx; mpirun -n 2 ./fortran"
    assert mpi(script, files=files).stdout == TWO * 2


def test_showme_gives_all_that_a_plain_compiler_needs(c_job):
    script = "gcc -std=c89 -Werror $(mpicc --showme:compile) p.c $(mpicc -showme:link); ./a.out"
    body = 'printf("%d.%d\\n", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);'
    run = c_job(body, f"{script}; OMPI_CC='my cc' mpicc --showme -c x.c", target="python@4.1")
    version, shown = run.stdout.splitlines()
    assert (version, shown.startswith("my cc "), "-lmpi" in shown) == ("4.1", True, False)


def test_showme_gives_the_whole_command_beside_options_alone(mpi):
    assert "-lmpi" in mpi("mpicc -O2 -show").stdout


def test_a_missing_compiler_is_a_skip_that_says_what_to_install(mpi):
    run = mpi("OMPI_FC=flang-99 mpifort p.f90; mpirun ./a.out", files={"p.f90": "end"}, check=False)
    assert (run.outcome, "no flang-99. Install it" in run.reason) == ("skipped", True)


def test_a_mistake_in_the_source_is_an_error(c_job):
    assert c_job("MPI_Barrier();", check=False).outcome == "error"


def test_an_interface_that_only_some_mpis_have_is_a_skip(c_job):
    run = c_job("", before="#include <shmem.h>", check=False)
    assert (run.outcome, run.reason) == ("skipped", "this target has no shmem.h")
