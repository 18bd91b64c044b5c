"""The files of a job that runs a program from a `programs/` folder."""

from pathlib import Path

CHECKING = Path(__file__).parent / "programs" / "checking.py"


def program_files(test_file, name):
    """Give the program `name` that lies beside a test, and the helpers that it may import."""
    return {path.name: path.read_text() for path in (Path(test_file).parent / "programs" / name, CHECKING)}
