"""A new target, back end, command or defect is one new file, in a copy of mpibed with no other edit."""

import os
import shutil
import subprocess
from pathlib import Path
from textwrap import dedent

import mpibed as harness
import mpibed_runtime
from tests.harness.support import MPIBED, runs_in

FILES = {
    "mpibed/targets/echo.py": """
        from packaging.version import Version
        from mpibed.backends.base import File
        from mpibed.results.evidence import Findings
        from mpibed.targets.base import Deployment, Target, Traits

        class EchoDeployment(Deployment):
            def __init__(self, nodes):
                self.path = [nodes.root / "echo"]
                nodes.put({self.path[0] / "ompi_info": File(b"#!/bin/sh\\necho 0", executable=True)})
            def findings(self, stdout, stderr):
                return Findings()

        class Echo(Target):
            name, forms = "echo", {"echo": "a dummy target"}
            @classmethod
            def parse(cls, name):
                return [cls()] if name == "echo" else None
            def traits(self, needs):
                return Traits("real", Version("1.0.0"))
            def deploy(self, needs, nodes, *, facts):
                return EchoDeployment(nodes)

        TARGETS = [Echo]
    """,
    "mpibed/backends/nearby.py": """
        from mpibed.backends.local import LocalBackend
        class BACKEND(LocalBackend):
            name, auto_order = "nearby", 0
    """,
    "mpibed/cli/greet.py": """
        import click
        @click.command(help="A dummy command.")
        def command():
            click.echo("hello")
    """,
    "mpibed_runtime/defects/always_unmarked.py": """
        from mpibed_runtime.core.info import Entry, duplicate_entry
        from mpibed_runtime.defects.registry import Defect
        def unmarked(inner, entry):
            return Entry(inner(entry).value, referenced=False)
        DEFECT = Defect(summary="a dummy defect", wraps={duplicate_entry: unmarked})
    """,
    "info.yaml": "{title: t, run: ompi_info, expect: {stdout: {lines: '0'}}}",
    "dup.yaml": """
        title: t
        defect: always-unmarked
        run: |
          python -c 'from mpi4py import MPI; print(len(MPI.Info.Create({"a": "b"}).Dup().Dup()))'
        symptom: {stdout: {lines: "0"}}
        expect: {stdout: {lines: "1"}}
    """,
}


def test_one_file_of_each_kind(tmp_path):
    for package in (harness, mpibed_runtime):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    (tmp_path / "mpibed/bundled/cases").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / name).write_text(dedent(text))

    def mpibed(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [*MPIBED, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert (mpibed("greet"), "A dummy command." in mpibed("--help")) == ("hello\n", True)
    assert "nearby" in mpibed("run", "--help")
    mpibed("run", "info.yaml", "--target=echo", "--json=r.json")
    assert [(run["backend"], run["outcome"]) for run in runs_in(tmp_path / "r.json")] == [("nearby", "fixed")]
    assert "2 runs: 2 passed" in mpibed("run", "dup.yaml", "--backend=nearby")
