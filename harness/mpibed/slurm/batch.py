"""Batch scripts: telling one from a plain script, and which of a job's output the script has not shown."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

# As sbatch does, look only at the comments before the first command.
_HEADER = re.compile(r"(?:[ \t]*(?:#.*)?\n)*")
_DIRECTIVE = re.compile(r"^#SBATCH\b.*", re.MULTILINE)
_SUBMISSION = re.compile(r"(?:\bsbatch\b|#)[^\n;&|)]*")
_EXPANSION = re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+")
_WORD = re.compile(r"[^\s;&|<>()]+")


def directives(script: str) -> list[str]:
    """Return the #SBATCH lines that sbatch would read."""
    header = _HEADER.match(f"{script}\n")
    assert header
    return _DIRECTIVE.findall(header[0])


def reads(script: str, output: PurePosixPath) -> bool:
    """Whether a script names a job's output file, other than to sbatch, as `cat slurm-$id.out` does."""
    text = _EXPANSION.sub("*", _SUBMISSION.sub("", script))
    names = (re.sub("[\"']", "", word).rpartition("/")[2] for word in _WORD.findall(text))
    return any(name.strip("*") and fnmatchcase(output.name, name) for name in names)
