"""A prefix with a Python of its own is written to by that Python."""

import json

from mpibed.targets._real.forge import stock


def test_byte_code_that_python_has_rewritten_is_no_damage(tmp_path):
    source, compiled = "lib/os.py", "lib/__pycache__/os.cpython-313.pyc"
    for name in (source, compiled, "conda-meta/python.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("four")
    paths = [{"_path": name, "path_type": "hardlink", "size_in_bytes": 4} for name in (source, compiled)]
    record = {"name": "python", "version": "3.13.0", "build": "0", "paths_data": {"paths": paths}}
    (tmp_path / "conda-meta/python.json").write_text(json.dumps(record))

    (tmp_path / compiled).write_text("with a longer path in it")
    assert stock.damage(tmp_path, holds_mpi=False) is None
    (tmp_path / source).write_text("cut")
    assert "os.py has 3 bytes" in stock.damage(tmp_path, holds_mpi=False)
