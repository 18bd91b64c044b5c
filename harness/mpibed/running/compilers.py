"""What a target's compiler wrappers add to the case's own flags: -g, and a sanitizer if asked.

The flags go into the variables that name a wrapper's compiler. So the user's command stays as it is, and its
own flags, such as -g0, come later and win. With -g, gcc and clang make the very same code.
"""

from itertools import takewhile

from mpibed.backends.base import Environment, Nodes
from mpibed.running.options import Sanitizer
from mpibed.support.errors import Skip
from mpibed.support.text import one_line, shortened
from mpibed.targets.base import Deployment

_WRAPPERS = {"CC": "mpicc", "CXX": "mpicxx", "FC": "mpifort"}
_OF_THE_RUNTIME = {"CC": "gcc", "CXX": "g++", "FC": "gfortran"}
_SANITIZING = "-fsanitize=address -fno-omit-frame-pointer"
# Every MPI leaks. A segfault stays a signal, so that the case's symptom is the same with and without.
ASAN_OPTIONS = "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:verify_asan_link_order=0"
_SECONDS = 60

# What is no link is a stand-in for a wrapper that cannot work, and to call it would skip the run.
_SHOW = 'for name; do path=$(command -v $name) && [ -L "$path" ] && "$name" -show 2>/dev/null || echo; done'
_TRY = """echo 'int main(void) { return 0; }' | $1 -x c - -o "$2" && "$2" """


def compiler_variables(nodes: Nodes, deployment: Deployment, sanitize: Sanitizer | None) -> Environment:
    """Return the variables that add the flags. Raise `Skip` if the nodes cannot build with the sanitizer."""
    if not deployment.build and not sanitize:  # the runtime's wrappers have -g of their own
        return {}
    is_mpich = deployment.build and deployment.build.family == "mpich"
    projects = ["MPICH"] if is_mpich else ["OMPI", "OSHMEM"]
    flags = f"-g {_SANITIZING}" if sanitize else "-g"
    compilers = {name: f"{each} {flags}" for name, each in _compilers(nodes, deployment, projects[0]).items()}
    if is_mpich and "FC" in compilers:
        compilers["F77"] = compilers["FC"]
    variables = {f"{project}_{name}": each for project in projects for name, each in compilers.items()}
    if sanitize and "CC" in compilers:
        _require_sanitizer(nodes, compilers["CC"])
    return variables | ({"ASAN_OPTIONS": ASAN_OPTIONS} if sanitize else {})


def _compilers(nodes: Nodes, deployment: Deployment, project: str) -> dict[str, str]:
    if not deployment.build:
        return _OF_THE_RUNTIME
    first = nodes.cluster.nodes[0].name
    environment = deployment.environment(first)
    if f"{project}_CC" in environment:
        return {name: environment[f"{project}_{name}"] for name in _WRAPPERS}
    # An image's wrappers have compilers of their own.
    path = ":".join([*map(str, deployment.path), nodes.environment(first)["PATH"]])
    settings = [f"{name}={value}" for name, value in (environment | {"PATH": path, "LD_PRELOAD": ""}).items()]
    shown = nodes.run({first: ["env", *settings, "sh", "-c", _SHOW, "sh", *_WRAPPERS.values()]}, _SECONDS)
    commands = shown[first].stdout.decode(errors="replace").splitlines()
    words = (
        takewhile(lambda word: not word.startswith(("-I", "-L", "-l", "-Wl")), c.split()) for c in commands
    )
    return {name: command for name, command in zip(_WRAPPERS, map(" ".join, words), strict=False) if command}


def _require_sanitizer(nodes: Nodes, compiler: str) -> None:
    first = nodes.cluster.nodes[0].name
    argv = [
        "env",
        f"ASAN_OPTIONS={ASAN_OPTIONS}",
        "sh",
        "-c",
        _TRY,
        "sh",
        compiler,
        str(nodes.root / "sanitized"),
    ]
    done = nodes.run({first: argv}, _SECONDS)[first]
    if done.status != 0:
        said = shortened(one_line(done.stderr.decode(errors="replace")), 200) or "no result"
        raise Skip(
            "--sanitize address needs a C compiler with AddressSanitizer's library. Install libasan on the "
            f"host, or in the image. `{compiler.split()[0]} -fsanitize=address` gave: {said}"
        )
