"""The preload libraries, with ordinary programs. `test_releases.py` tries them on Open MPI."""

import os
import shutil
import subprocess
import sys

import pytest

from mpibed.backends.base.preload import COMPILE
from mpibed.support.paths import bundled
from mpibed.targets._real.records import read_deaths, read_failures, read_jobs, read_ranks, read_starts
from tests.harness.host import skip_without

pytestmark = skip_without("preloading")


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    directory = tmp_path_factory.mktemp("preload")
    shutil.copytree(bundled("images") / "preload", directory, dirs_exist_ok=True)
    subprocess.run(["sh", "-c", COMPILE.replace("-O1", "-Wall -Werror"), "sh", directory], check=True)
    return directory


@pytest.fixture
def python(libraries):
    def run(library, program, **variables):
        environment = {"PATH": os.defpath, "LD_PRELOAD": str(libraries / f"{library}.so"), **variables}
        return subprocess.check_output(
            [sys.executable, "-c", program], env=environment, text=True
        ).splitlines()

    return run


def test_a_binding_to_absent_cpus_survives_exec_with_an_older_environment(python):
    program = """if True:
        import os, sys
        show = "import os; print(sorted(os.sched_getaffinity(0)), flush=True)"
        exec(show)
        earlier = dict(os.environ, MPIBED_BOUND="0")
        os.sched_setaffinity(0, {700, 2000})
        os.execve(sys.executable, [sys.executable, "-c", show], earlier)
    """
    assert python("affinity", program, MPIBED_CPUS="0,700,2000") == ["[0, 700, 2000]", "[700, 2000]"]


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="musl-gcc is not installed")
def test_the_same_libraries_load_into_a_program_of_musl(libraries, tmp_path):
    source = """
        #define _GNU_SOURCE
        #include <sched.h>
        int main() { cpu_set_t set; sched_getaffinity(0, sizeof set, &set); return CPU_COUNT(&set); }
    """
    subprocess.run(["musl-gcc", "-xc", "-", "-o", tmp_path / "mpiexec"], input=source, text=True, check=True)
    variables = {"MPIBED_TRACE": str(tmp_path), "MPIBED_CPUS": "0,2,4,6,8,10,12"}
    variables["LD_PRELOAD"] = ":".join(map(str, libraries.glob("*.so")))
    done = subprocess.run([tmp_path / "mpiexec", "-n", "1"], env=variables, capture_output=True)
    assert (done.returncode, done.stderr, len(read_jobs(tmp_path))) == (7, b"", 1)


def test_a_child_of_hydra_s_proxy_is_a_rank_and_no_daemon(libraries, tmp_path):
    (tmp_path / "hydra_pmi_proxy").symlink_to(os.path.realpath(sys.executable))
    proxy = "import os, subprocess; subprocess.run(['env', 'PMI_RANK=3', 'false'], preexec_fn=os.setsid)"
    variables = {
        "LD_PRELOAD": str(libraries / "probe.so"),
        "MPIBED_TRACE": str(tmp_path),
        "MPIBED_HYDRA": "1",
    }
    argv = [tmp_path / "hydra_pmi_proxy", "-c", proxy, "--control-port", "n1:77", "--pgid", "0"]
    subprocess.run(argv, env=variables | {"PATH": os.defpath}, check=True)
    assert [(each.job, each.rank) for each in read_ranks(tmp_path)] == [("-n1:77-0", 3)]
    assert len(read_starts(tmp_path, "daemon")) == 1
    assert read_failures(tmp_path) == {(each.host, each.pids[0]) for each in read_ranks(tmp_path)}


def test_the_host_passes_for_a_node_on_loopback(python):
    program = (
        "import socket; s = socket.socket(); s.bind(('', 0)); print(socket.gethostname(), s.getsockname()[0])"
    )
    assert python("loopback", program, MPIBED_HOSTNAME="n1") == ["n1 127.0.0.1"]


def test_the_probe_sees_plain_ranks_and_deaths_that_the_launcher_did_not_cause(python, tmp_path):
    launcher = """if True:
        import os, subprocess
        def start(rank, script):
            variables = {"OMPI_COMM_WORLD_RANK": rank, "PMIX_NAMESPACE": "job", "MPIBED_BOUND": rank}
            return subprocess.Popen(["sh", "-c", script], env=os.environ | variables, stdout=subprocess.PIPE)
        start("0", "env true; kill -USR1 $$").wait()
        survivor = start("1", "echo; exec sleep 600")
        survivor.stdout.readline()
        survivor.terminate()
        survivor.wait()
    """
    python("probe", launcher, MPIBED_TRACE=str(tmp_path))
    ranks = read_ranks(tmp_path)
    assert [(each.job, each.rank, each.bound) for each in ranks] == [("job", 0, "0"), ("job", 1, "1")]
    assert read_deaths(tmp_path) == {(ranks[0].host, ranks[0].pids[0]): "SIGUSR1"}
