"""Read the small files that mpirun's options name: hostfiles, rankfiles and application files."""

from mpibed_runtime.mca.help import HelpError

MAX_FILE_BYTES = 1 << 20


def read_lines(path: str, kind: str, status: int = 1) -> list[tuple[int, str]]:
    """Return the numbered lines that hold more than a comment. `kind` and `status` go into any error."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        text = data.decode("utf-8-sig")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else cause
        raise HelpError("no-file", f"mpirun was unable to open the {kind} {path}: {cause}.", status) from None
    lines = enumerate((line.partition("#")[0].strip() for line in text.splitlines()), start=1)
    return [(number, line) for number, line in lines if line]
