"""The ways in which a compiled program becomes a rank, and what it sees of its process."""

import pytest

from tests.harness.host import skip_without

SUM = """
    MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (!rank) printf("sum %d\\n", value);
"""
# A loaded program's process still has the daemon's executable.
HOW = """
    char path[32], target[4096] = "";
    sprintf(path, "/proc/%d/exe", getpid());
    readlink(path, target, sizeof target - 1);
    if (!rank) puts(strstr(target, "/python") ? "loaded" : "executed");
"""
HEADERS = "#include <locale.h>\n#include <signal.h>\n#include <string.h>\n#include <unistd.h>\n"


@skip_without("ELF")
@pytest.mark.parametrize(
    ("before", "flags", "launch", "how"),
    [
        ("", "", "./p", "loaded"),
        ("", "-O2 -s", "./p", "loaded"),
        ("", "", "env ./p", "executed"),
        ("", "", "-x LD_LIBRARY_PATH=/nowhere ./p", "executed"),
        ("", "-no-pie", "./p", "executed"),
        ("", "-fvisibility=hidden", "./p", "executed"),
        ("__thread int own = 1;", "", "./p", "executed"),
        ("int rand(void) { return 4; }", "", "./p", "executed"),
        ("#include <dlfcn.h>\nvoid *plug_in(char *path) { return dlopen(path, 1); }", "", "./p", "executed"),
        ("", "-pg", "./p", "executed"),
    ],
)
def test_a_program_is_loaded_only_if_it_cannot_tell(c_job, before, flags, launch, how):
    run = c_job(SUM + HOW, f"mpirun -n 3 {launch}", before=HEADERS + before, flags=flags)
    assert run.stdout.splitlines() == ["sum 3", how]


def test_a_program_runs_alone_across_nodes_and_beside_python(c_job):
    python = "from mpi4py import MPI; import numpy as n; MPI.COMM_WORLD.Allreduce(n.intc([9]), n.intc([0]))"
    script = f"./p; mpirun --host n1:2,n2:2 ./p; mpirun -n 2 ./p : -n 1 python -c '{python}'"
    assert c_job(SUM, script, cluster={"nodes": 2}).stdout.splitlines() == ["sum 0", "sum 6", "sum 10"]


@pytest.mark.parametrize("launch", ["./p", "env ./p"])
def test_a_program_sees_nothing_of_python(c_job, launch):
    body = """
        struct sigaction action;
        sigaction(SIGINT, NULL, &action);
        atexit(bye);
        printf("%s %s %d %d", argv[1], setlocale(LC_CTYPE, NULL), action.sa_handler == SIG_DFL, argc);
    """
    before = HEADERS + 'void bye(void) { puts(" bye"); }'
    run = c_job(body, f"LC_ALL=C.UTF-8 mpirun -n 1 {launch} 'a b'", before=before)
    assert run.stdout == "a b C 1 2 bye\n"


@skip_without("ELF")
def test_a_failed_assertion_names_the_program(c_job):
    run = c_job("assert(value);", "mpirun -n 1 ./p", before="#include <assert.h>", check=False)
    assert run.stderr.startswith("p: p.c:10: main: Assertion")


def test_a_rank_s_child_dies_of_a_broken_pipe_as_usual(c_job):
    assert c_job('system("(yes; echo $? >&2) | true");', "mpirun -n 1 ./p").stderr == "141\n"


@skip_without("ELF")
@skip_without("g++")
def test_a_program_s_own_operator_new_serves_the_c_plus_plus_library_too(mpi):
    source = """#include <mpi.h>
        #include <cstdlib>
        #include <stdexcept>
        int calls;
        void *operator new(size_t size) { calls++; return malloc(size); }
        int main() { MPI_Init(0, 0); std::runtime_error error("text"); MPI_Finalize(); return !calls; }"""
    # For the second rank the daemon imports NumPy, and with it that library.
    script = "mpicxx p.cpp; mpirun -n 1 ./a.out : -n 1 python -c 'import numpy; from mpi4py import MPI'"
    assert mpi(script, files={"p.cpp": source}, check=False).exit == 0


@skip_without("ELF")
def test_a_leak_checker_finds_the_program_s_leaks_and_not_the_interpreter_s(c_job):
    body = SUM + "for (int i = 0; i < 9 * (argc - 1); i++) argv[0] = malloc(5);"
    run = c_job(body, "mpirun -n 2 ./p && echo clean; ./p leak", flags="-fsanitize=address", check=False)
    assert run.stdout.startswith("sum 1\nclean\n")
    assert ("p.c:13" in run.stderr, "Py" in run.stderr) == (True, False)


@skip_without("ELF")
def test_a_program_of_open_mpi_gets_our_library_however_it_is_started(c_job):
    script = """
        mkdir other; gcc -shared -x c /dev/null -o other/libmpi.so.40
        gcc $(mpicc --showme:compile) p.c -o q -L$(mpicc --showme:libdirs) -lmpi
        ./q; mpirun -n 2 env ./q; LD_LIBRARY_PATH=$PWD/other mpirun -n 3 -x TZ=UTC+1 ./p
    """
    assert c_job(SUM, script, check=False).stdout.splitlines() == ["sum 0", "sum 1", "sum 3"]


@skip_without("ELF")
def test_a_ready_made_program_runs_where_nothing_is_compiled(mpi):
    files = {
        "library": "int MPI_Init() { return 1; } int MPI_Finalize() { return 1; }",
        "program": "int MPI_Init(), MPI_Finalize(); int main() { MPI_Init(0, 0); return MPI_Finalize(); }",
        "build": "gcc -xc library -shared -o libmpi.so.40; gcc -xc program -L. -l:libmpi.so.40 -o p; rm lib*",
    }
    assert len(mpi("sh build; mpirun -n 2 ./p", files=files).ranks) == 2


def test_a_library_of_the_program_s_own_is_not_taken_for_another_mpi(c_job):
    script = """
        echo 'int help;' | gcc -shared -x c - -o libmpi_help.so
        mpicc p.c -L. -Wl,--no-as-needed,-rpath,$PWD -lmpi_help; mpirun -n 2 ./a.out
    """
    assert c_job(SUM, script, check=False).stdout == "sum 1\n"


def test_a_call_after_mpi_finalize_is_named(c_job):
    run = c_job("MPI_Finalize(); MPI_Barrier(MPI_COMM_WORLD);", check=False)
    assert "The MPI_Barrier() function was called after MPI_FINALIZE" in run.stderr


def test_a_variable_that_the_program_sets_before_mpi_init_counts(c_job):
    before = '__attribute__((constructor)) void first(void) { setenv("OMPI_MCA_btl", "self,tcp", 1); }'
    assert c_job(SUM, before=before).ranks[0]["btl"]["1"] == ["tcp"]


def test_a_crash_keeps_its_signal_and_the_output_before_it(c_job):
    run = c_job('if (rank) { puts("so far"); *(volatile int *) 0 = 1; }', check=False)
    assert (run.signals, run.stdout) == (["SIGSEGV"], "so far\n")


def test_a_defect_reaches_a_compiled_rank(c_job):
    body = 'MPI_Parrived(MPI_REQUEST_NULL, 0, &value); printf("%d\\n", value);'
    assert c_job(body, "./p").stdout == "1\n"
    assert (
        "MPI_ERR_REQUEST"
        in c_job(body, "./p", target="python+parrived-needs-active-request", check=False).stderr
    )


@pytest.mark.parametrize("launch", ["mpirun -n 2 ./p", "./p"])
@pytest.mark.parametrize("call", ["MPI_T_cvar_get_num(&value)", "MPIX_Comm_revoke(MPI_COMM_WORLD)"])
def test_a_function_that_the_runtime_lacks_is_a_skip_with_its_name(c_job, call, launch):
    run = c_job(f"{call};", f"{launch} || true", before="#include <mpi-ext.h>", check=False)
    assert (run.outcome, call.partition("(")[0] in run.reason) == ("skipped", True)


@skip_without("ELF")
def test_a_program_of_another_mpi_is_a_skip(mpi):
    files = {
        "m.c": "int MPI_Init() { return 0; }",
        "p.c": "int MPI_Init(); int main() { return MPI_Init(); }",
    }
    script = "gcc -shared m.c -o libmpich.so; gcc p.c -L. -lmpich -Wl,-rpath,$PWD; mpirun -n 2 ./a.out"
    run = mpi(script, files=files, check=False)
    assert (run.outcome, "libmpich.so" in run.reason) == ("skipped", True)


def test_a_compiled_library_inside_python_is_a_skip(mpi):
    files = {"m.c": "#include <mpi.h>\nvoid f(void) { MPI_Barrier(MPI_COMM_WORLD); }"}
    code = 'from mpi4py import MPI; import ctypes; ctypes.CDLL("./m.so").f()'
    run = mpi(f"mpicc -shared m.c -o m.so; mpirun -n 2 python -c '{code}'", files=files, check=False)
    assert (run.outcome, "inside a Python program" in run.reason) == ("skipped", True)


def test_a_fatal_error_names_the_c_function_and_gives_its_class_as_the_status(c_job):
    run = c_job("MPI_Cartdim_get(MPI_COMM_WORLD, &value);", check=False)
    assert (run.exit, "An error occurred in MPI_Cartdim_get" in run.stderr) == (11, True)


def test_a_failed_request_goes_to_its_own_communicator_s_handler(c_job):
    body = """
        int pair[2] = {0};
        MPI_Comm dup;
        MPI_Request request;
        MPI_Status status;
        MPI_Comm_dup(MPI_COMM_SELF, &dup);
        MPI_Comm_set_errhandler(dup, argc > 1 ? MPI_ERRORS_ARE_FATAL : MPI_ERRORS_RETURN);
        MPI_Irecv(&value, 1, MPI_INT, 0, 0, dup, &request);
        MPI_Send(pair, 2, MPI_INT, 0, 0, dup);
        value = MPI_Waitall(1, &request, &status);
        printf("%d %d\\n", value == MPI_ERR_IN_STATUS, status.MPI_ERROR == MPI_ERR_TRUNCATE);
    """
    run = c_job(body, "./p; ./p fatal", check=False)
    assert (run.stdout, run.exit, "MPI_ERR_TRUNCATE" in run.stderr) == ("1 1\n", 15, True)
