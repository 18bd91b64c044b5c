"""A real target on nodes, with nothing to download: bash stands in for Open MPI's programs."""

import shutil

import pytest

from mpibed.reports.terminal import details
from mpibed.running.testbed import Testbed
from mpibed.targets._real import deployment
from mpibed.targets._real.openmpi import OpenMpiDeployment
from tests.harness.backends.availability import need
from tests.harness.host import skip_without
from tests.harness.support import run_of

pytestmark = skip_without("preloading")

OMPI_INFO = """\
#!/bin/sh
[ -d "$HOME" ] || exit 1
echo 'Open MPI v5.0.7
path:libdir:{prefix}/lib
mca:coll:han:version:mca:2.1.0'
"""
RANK = "env PMIX_NAMESPACE=job OMPI_COMM_WORLD_RANK=0"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("my build")
    for folder in ("bin", "lib", "etc"):
        (prefix / folder).mkdir()
    for name in ("mpirun", "prted"):
        (prefix / "bin" / name).symlink_to(shutil.which("bash"))
    for name, text in (("ompi_info", OMPI_INFO.format(prefix=prefix)), ("ssh", "#!/bin/sh\nexit 1\n")):
        (prefix / "bin" / name).write_text(text)
        (prefix / "bin" / name).chmod(0o755)
    (prefix / "lib/libmpi.so").write_text("a stand-in")
    (prefix / "etc/openmpi-mca-params.conf").write_text("btl = ^uct\n")
    return prefix


@pytest.fixture
def run(prefix, monkeypatch):
    monkeypatch.setenv("MPIBED_CACHE", str(prefix / "cache"))
    monkeypatch.setattr("mpibed.running.cases._TRIVIAL_JOB", "true")
    monkeypatch.setattr(deployment, "install_wheels", lambda *_: prefix / "wheels")

    def run(script, rest="", backend="local"):
        need(backend)
        return run_of(f"run: |\n  {script}\n{rest}", target=f"openmpi:{prefix}", backend=backend)

    return run


def test_the_script_gets_the_builds_programs_and_settings_and_keeps_the_nodes_ssh(run, prefix):
    script = (
        "ssh n1 hostname; python -c 'import os; print(os.environ[\"MPI4PY_LIBMPI\"])'; "
        "grep btl $OPAL_SYSCONFDIR/openmpi-mca-params.conf; printf 'no \\0NUL'"
    )
    lines = run(script).stdout.splitlines()
    assert lines == ["n1", f"{prefix}/lib/libmpi.so", "btl_tcp_if_include = lo", "btl = ^uct", "no NUL"]


def test_a_case_is_skipped_for_the_components_that_the_build_lacks(run, prefix):
    skipped = run("true", "requires: {components: [coll/han, mtl/ofi]}")
    assert (skipped.outcome, skipped.reason) == ("skipped", f"openmpi:{prefix} lacks mtl/ofi")


def test_a_ranks_place_and_signal_are_evidence(run):
    script = f"""mpirun -c '{RANK} MPIBED_BOUND=2,3 sh -c "kill -SEGV \\$\\$"; exit 1'"""
    crashed = run(script, "symptom: {signal: SIGSEGV, ranks: {0: {host: n1, cpus: 2-3}}}")
    assert crashed.outcome == "reproduced", details(crashed)


@pytest.mark.parametrize(("last", "ranks"), [("-c false", 0), ("--version", 1), ("--norc --version", 1)])
def test_an_mpirun_with_no_rank_is_the_last_job_unless_it_only_informs(run, last, ranks):
    assert len(run(f"mpirun -c '{RANK} true'; mpirun {last}").ranks) == ranks


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("mpirun -c 'kill -KILL $$'", "mpirun was killed before its job ended"),
        ("sh -c \"mpirun -c 'kill -KILL \\$\\$'; true\"", "mpirun was killed before its job ended"),
        ("ssh n2 \"mpirun -c 'kill -KILL \\$\\$'\"", "mpirun was killed before its job ended"),
        ("ssh n2 \"prted -c 'kill -KILL \\$\\$'\"", "the daemon on n2 got SIGKILL"),
        ("ssh n2 \"prted -c 'kill -KILL \\$\\$'; true\"", "the daemon on n2 got SIGKILL"),
        ("ssh n2 \"prted -c 'exit 1'\"", None),
        ("ssh n2 'kill -KILL $$'", None),
    ],
)
def test_a_killed_launcher_or_daemon_is_an_error_whoever_its_parent_is(run, script, reason):
    done = run(f"{script}; exit 1", "cluster: {nodes: 2}\nsymptom: {exit: 1}", "namespaces")
    assert done.outcome == ("error" if reason else "reproduced"), details(done)
    assert not reason or done.reason.startswith(reason)


def test_a_step_of_the_set_up_that_fails_is_an_error_with_its_cause(run, monkeypatch):
    monkeypatch.setattr(OpenMpiDeployment, "soname", "x" * 300)
    failed = run("exit 1", "symptom: {exit: 1}")
    assert (failed.outcome, "cannot link the MPI's programs on n1: ln:" in failed.reason) == ("error", True)


def test_exec_runs_on_a_real_target(run, prefix, tmp_path):
    with Testbed(None, f"openmpi:{prefix}", "local") as bed:
        status, seen = bed.attach(["mpirun", "-c", "exit 4"], tmp_path, facts=True)
    assert (status, seen.build.prefix) == (4, str(prefix))
