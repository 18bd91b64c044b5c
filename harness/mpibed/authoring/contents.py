"""Tells what kind of file some pasted lines are, and where it ends when no fence marks that."""

import re

# The suffix of each kind of program, and what compiles it.
LANGUAGES = {"py": None, "c": "mpicc", "cpp": "mpicxx", "f90": "mpifort"}
FENCE_TAGS = {"python": "py", "python3": "py", "c++": "cpp", "fortran": "f90"} | {k: k for k in LANGUAGES}

PROGRAM_START = re.compile(
    r"\s*(?:#!.*python|#\s*include\s*[<\"]|from [\w.]+ import |import [\w.]+(?:$|,| as )|(?i:program) \w+$)"
)
HOST_LINE = re.compile(r"\^?[\w.@-]+(\s+(slots|max[_-]slots|cpu|count)\s*=\s*\d+)*\s*(#.*)?", re.ASCII)
RANK_LINE = re.compile(r"rank\s+\d+\s*=\s*\S+\s+slot\s*=.*")
_SETTING_LINE = re.compile(r"[a-z]\w*\s*=.*|--?(mca|x) .*|#.*")
_SENTENCE = re.compile(r"(?:I|[A-Z][a-z']+)(?:[,:!.]$|,? [\w'`\"(].*(?<![;{(=])$)")
_PLAIN_WORDS = re.compile(
    r"(?!(?:if|for|while|with|import|from|assert|del|raise|typedef|static|end|use)\b)"
    r"[a-z']+(?:,? [a-z']+){3,}[:.]?$"
)
_MARKS = {
    "py": re.compile(r"^[ \t]*(from mpi4py\b|import [\w., ]*\bmpi4py\b)", re.MULTILINE),
    "c": re.compile(r"^[ \t]*#[ \t]*include[ \t]*[<\"]mpi\.h", re.MULTILINE),
    "f90": re.compile(r"^[ \t]*(use[ \t]+mpi|include[ \t]+.mpif\.h)", re.MULTILINE | re.IGNORECASE),
}


def language_of(text: str) -> str | None:
    """Name the language of a program that uses MPI."""
    found = next((language for language, mark in _MARKS.items() if mark.search(text)), None)
    return "cpp" if found == "c" and ("std::" in text or "<iostream>" in text) else found


def kind_of(text: str) -> str | None:
    """Tell what a file for mpirun is: hostfile, hosts, rankfile or conf."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    for kind, pattern in (("rankfile", RANK_LINE), ("hostfile", HOST_LINE), ("conf", _SETTING_LINE)):
        if lines and all(map(pattern.fullmatch, lines)):
            # Bare names may as well be the output of `hostname`, so a hostfile with slots is preferred.
            return "hosts" if kind == "hostfile" and "=" not in text else kind
    return None


def ends_file(line: str, first: str) -> bool:
    """Say whether prose has resumed at a line, after a file that began with `first`."""
    if not line.strip():
        return False
    if HOST_LINE.fullmatch(first.strip()) or RANK_LINE.fullmatch(first.strip()):
        return not line.lstrip().startswith("#") and kind_of(line) in (None, "conf")
    outdent = _indent(first) - _indent(line)
    if outdent != 0:
        return outdent > 0
    return any(each.match(line.strip()) for each in (_SENTENCE, _PLAIN_WORDS))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
