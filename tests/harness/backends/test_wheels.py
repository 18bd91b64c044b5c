"""Wheels are chosen for the nodes' Python. pip looks in a folder of the test's own."""

import zipfile

import pytest

from mpibed.backends.base import Interpreter
from mpibed.backends.base.wheels import install_wheels
from mpibed.support.errors import TestbedError


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    for tag in ("cp312-cp312-manylinux_2_28_aarch64", "cp311-cp311-manylinux2014_x86_64"):
        with zipfile.ZipFile(tmp_path / f"tiny-1-{tag}.whl", "w") as wheel:
            wheel.writestr("tiny.txt", tag)
            wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
            wheel.writestr("tiny-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
            wheel.writestr("tiny-1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path / "cache"))


def test_the_wheel_fits_the_nodes_and_not_the_host():
    directory = install_wheels(Interpreter("python3", (3, 12), "aarch64"), "tiny", ["tiny"])
    assert (directory / "tiny.txt").read_text() == "cp312-cp312-manylinux_2_28_aarch64"


def test_no_wheel_is_an_error_with_pips_words():
    with pytest.raises(TestbedError, match=r"(?s)cannot install tiny for Python 3\.13.*No matching"):
        install_wheels(Interpreter("python3", (3, 13), "x86_64"), "tiny", ["tiny"])
