"""The pytest plugin, in pytest processes of their own."""

import subprocess
import sys

from tests.harness.support import AMBIGUOUS, FAILING, PASSING, SKIPPED, write_cases

WITH_DEFECT = PASSING + "defect: comm-info-dropped\nsymptom: {exit: 1}\n"
IS_LIGHT = """
import sys
def test_light():
    assert "mpibed.pytest_plugin" in sys.modules
    assert not {"yaml", "msgspec", "click", "mpibed_runtime"} & set(sys.modules)
"""
# execnet's own server, on a loopback port that the system chooses.
SOCKET_SERVER = """
import execnet.script.socketserver as server
from execnet.gateway_base import get_execmodel
server.execmodel = get_execmodel("main_thread_only")
listener = server.bind_and_listen("127.0.0.1:0", server.execmodel)
print(listener.getsockname()[1], flush=True)
server.startserver(listener, loop=False)
"""


def pytest_in(directory, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=600).stdout


def test_there_is_a_test_for_each_case_and_target_also_under_xdist(tmp_path):
    write_cases(tmp_path / "cases", a=WITH_DEFECT, b=FAILING, c=SKIPPED, d=AMBIGUOUS)
    output = pytest_in(tmp_path, "cases/", "-n", "2", "-rA")
    assert "2 failed, 1 passed, 1 skipped, 1 error" in output
    assert "PASSED cases/a.yaml::a[python]" in output
    assert "FAILED cases/a.yaml::a[python+comm-info-dropped]" in output
    assert "SKIPPED [1] cases/c.yaml:1: needs a real MPI" in output
    assert 'missing "fine"; extra "wrong"' in output
    assert "run cases/b.yaml --target python" in output


def test_yaml_is_left_alone_unless_it_is_asked_for(tmp_path):
    write_cases(tmp_path / "bugs", a=PASSING, compose="services: {}")
    (tmp_path / "test_light.py").write_text(IS_LIGHT)
    assert " 1 passed in" in pytest_in(tmp_path)
    assert "1 test collected" in pytest_in(tmp_path, "bugs", "--collect-only")


def test_a_foreign_folder_called_cases_is_left_alone(tmp_path):
    foreign = {"parse": "input: 1\noutput: 2", "cli": "title: a\nrun: b\nargs: c\nout: d", "broken": "a: ["}
    write_cases(tmp_path / "tests" / "cases", **foreign)
    (tmp_path / "tests" / "test_own.py").write_text("def test_own(): pass")
    for arguments in (["tests"], ["tests/cases", "tests"], ["--mpi-backend=local"]):
        assert " 1 passed in" in pytest_in(tmp_path, *arguments)


def test_a_case_that_is_not_valid_yaml_is_not_passed_over(tmp_path):
    write_cases(tmp_path / "bugs", a=PASSING + "timeout: [")
    assert "1 error" in pytest_in(tmp_path, "bugs")


def test_runs_can_be_selected_by_target(tmp_path):
    write_cases(tmp_path, a=PASSING)
    options = ["--mpi-target=python@4.1", "--mpi-target=python@5.0.3", "-k", "python-5.0.3"]
    assert "a[python@5.0.3]\n\n1/2 tests" in pytest_in(tmp_path, *options, "-q", "--collect-only")


def test_options_choose_targets_and_a_bad_case_is_told(tmp_path):
    write_cases(tmp_path, a=PASSING, b=PASSING + "timout: 1")
    options = ["--mpi-target", "python@4.1", "--mpi-target", "python@5.0.3", "--mpi-backend", "local"]
    output = pytest_in(tmp_path, *options, "-rA", "--continue-on-collection-errors")
    assert "2 passed, 1 error" in output
    assert "PASSED a.yaml::a[python@5.0.3]" in output
    assert "b.yaml:4: timout: unknown key" in output
    assert "Traceback" not in output


def test_a_socket_worker_runs_cases_from_a_folder_of_its_own(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    there.mkdir()
    text = "title: t\ncopy: [data]\nrun: cat data; echo $SIDE\nexpect: {stdout: {lines: [sent, there]}}"
    (write_cases(here / "cases", a=text) / "data").write_text("sent\n")
    command = ["env", "SIDE=there", sys.executable, "-c", SOCKET_SERVER]
    with subprocess.Popen(command, cwd=there, stdout=subprocess.PIPE, text=True) as server:
        try:
            worker = f"socket=127.0.0.1:{int(server.stdout.readline())}//chdir={there / 'work'}"
            output = pytest_in(
                here, "-d", "--tx", worker, "--rsyncdir=cases", here / "cases", "--mpi-env=SIDE"
            )
        finally:
            server.kill()
    assert " 1 passed" in output
    assert (there / "work" / "cases" / "data").exists()
