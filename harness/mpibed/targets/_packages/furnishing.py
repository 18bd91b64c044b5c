"""Adds a case's packages to a real MPI's installation: their programs, Python and search paths."""

import shlex
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from packaging.version import Version

from mpibed.backends.base import Environment, File, Interpreter, Nodes
from mpibed.support.errors import Skip
from mpibed.support.tools import WRAPPER_COMPILERS
from mpibed.targets._packages import source, wheels
from mpibed.targets._packages.request import BINDINGS, Request, name_of
from mpibed.targets._real import tools
from mpibed.targets._real.forge import stock
from mpibed.targets._real.installation import Installation, Python, directory_of, link_into_nodes

_OLDEST_GLIBC = Version("2.28")
_NOT_REPLACED = {"python", "python3", "ssh"}
_WRAPPER = '#!/bin/sh\nexec {real} "$@" -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib\n'
# h5pcc would call the compilers that HDF5 was built with, and ask for static libraries that some builds lack.
_FOR_H5PCC = {
    "HDF5_USE_SHLIB": "yes",
    **dict.fromkeys(("HDF5_CC", "HDF5_CLINKER"), "mpicc"),
    **dict.fromkeys(("HDF5_CXX", "HDF5_CXXLINKER"), "mpicxx"),
    **dict.fromkeys(("HDF5_FC", "HDF5_FLINKER"), "mpifort"),
}
# Debian's HDF5 has this file, and Makefiles count on it. conda-forge's older builds have none.
_HDF5_PC = """\
Name: hdf5
Description: HDF5
Version: {version}
Cflags: -I{prefix}/include
Libs: -L{prefix}/lib -lhdf5
"""


class Conda(NamedTuple):
    """A case's conda packages."""

    directory: Path
    prefix: PurePosixPath  # where the nodes see them
    compiler: source.HostCompiler | None


def require_glibc(nodes: Nodes) -> None:
    """Only an image of the user's can be too old."""
    if nodes.system.image and source.glibc_of(nodes) < _OLDEST_GLIBC:
        raise Skip(f"`packages` needs nodes with glibc {_OLDEST_GLIBC} or later")


def with_its_library(installation: Installation) -> Environment:
    """Return an MPI's variables, with which a library from another prefix finds it too."""
    libraries = [str(installation.library.parent), installation.environment.get("LD_LIBRARY_PATH")]
    return installation.environment | {"LD_LIBRARY_PATH": ":".join(filter(None, libraries))}


def beside(installation: Installation, conda: Conda, nodes: Nodes) -> Installation:
    """Join an MPI with packages that lie in another prefix. Each must be told where the other is."""
    prefix = shlex.quote(str(conda.prefix))
    originals = directory_of(nodes) / "wrappers"
    names = WRAPPER_COMPILERS & installation.programs.keys() - installation.lacking.keys() - {"mpijavac"}
    rewritten = names & installation.scripts.keys()
    nodes.put({originals / name: File(installation.scripts[name], executable=True) for name in rewritten})
    real = {name: originals / name if name in rewritten else installation.programs[name] for name in names}
    scripts = {
        name: _WRAPPER.format(real=shlex.quote(str(real[name])), prefix=prefix).encode() for name in names
    }
    return installation._replace(
        scripts={**installation.scripts, **scripts}, environment=with_its_library(installation)
    )


def with_conda(installation: Installation, request: Request, conda: Conda, nodes: Nodes) -> Installation:
    directory, prefix, _ = conda
    packages = {each.name: each for each in stock.packages(directory)}
    named = stock.programs([packages[name] for name in request.names], directory)
    programs = {
        name: path for name, path in named.items() if name not in {*installation.programs, *_NOT_REPLACED}
    }
    # The script of that name would guess a prefix from where it lies.
    programs["pkg-config"] = named.get("pkg-config.bin", named["pkg-config"])
    python = installation.python
    if "python" in packages:
        major, minor = Version(packages["python"].version).release[:2]
        modules = [prefix / f"lib/python{major}.{minor}/site-packages"]
        if missing := [each for each in request.bindings if name_of(each) not in packages]:
            built = source.build_bindings(missing, directory, installation.build.id, conda.compiler, nodes)
            modules.insert(0, nodes.share(built))
        python = Python(
            Interpreter(str(prefix / "bin/python"), (major, minor), nodes.python.machine),
            "own" if {"mpi4py", "numpy"} <= packages.keys() and not missing else "wheel",
            tuple(modules),
            (prefix / "lib",) if missing else (),
        )
    return installation._replace(
        programs={
            **installation.programs,
            **{name: prefix / "bin" / path.name for name, path in programs.items()},
        },
        scripts={**installation.scripts, **tools.relocated_scripts(programs, directory, prefix)},
        environment=installation.environment | _search_paths(conda, installation, nodes),
        python=python,
    )


def _search_paths(conda: Conda, installation: Installation, nodes: Nodes) -> Environment:
    """Return the variables by which compilers and build systems find the packages."""
    directory, prefix, _ = conda
    lists = {
        "CPATH": [prefix / "include"],
        "LIBRARY_PATH": [prefix / "lib"],
        "LD_RUN_PATH": [prefix / "lib"],
        "PKG_CONFIG_PATH": [_put_pkg_config_files(conda, nodes), installation.library.parent / "pkgconfig"],
        "CMAKE_PREFIX_PATH": [directory_of(nodes), prefix],  # the first has the rewritten wrappers
    }
    before = {**nodes.inherited, **installation.environment}
    variables = {
        name: ":".join(filter(None, [*map(str, paths), before.get(name)])) for name, paths in lists.items()
    }
    for name in ("petsc", "slepc"):
        if (directory / "lib" / name).is_dir():
            variables[f"{name.upper()}_DIR"] = str(prefix)
    return variables | (_FOR_H5PCC if (directory / "bin/h5pcc").exists() else {})


def _put_pkg_config_files(conda: Conda, nodes: Nodes) -> PurePosixPath:
    """These files name the prefix, which the nodes see at another path. Return the folder of their copies."""
    directory, prefix, _ = conda
    texts = {
        each.name: each.read_bytes() for each in directory.glob("[ls]*/pkgconfig/*.pc") if each.is_file()
    }
    if settings := next(directory.glob("conda-meta/hdf5-[0-9]*.json"), None):
        version = settings.name.split("-")[1]
        texts.setdefault("hdf5.pc", _HDF5_PC.format(version=version, prefix=prefix).encode())
    folder = directory_of(nodes) / "pkgconfig"
    nodes.put(
        {folder / name: File(text.replace(bytes(directory), bytes(prefix))) for name, text in texts.items()}
    )
    return folder


def with_wheels(
    installation: Installation, request: Request, conda: Conda | None, nodes: Nodes
) -> Installation:
    python = installation.python
    if python is None or python.mpi4py == "none":
        raise Skip("this target has no Python that pip's wheels fit")
    from_conda = {
        name for name in BINDINGS if conda and any(conda.directory.glob(f"conda-meta/{name}-[0-9]*.json"))
    }
    provided = {"mpi4py", *from_conda, *map(name_of, request.bindings)}
    directory = wheels.install_requirements(python.interpreter, request.wheels, provided)
    modules = link_into_nodes(nodes, directory, "wheels")
    names = {each.name for each in directory.glob("bin/*")} - _NOT_REPLACED
    return installation._replace(
        programs={**{name: modules / "bin" / name for name in names}, **installation.programs},
        python=python._replace(modules=(modules, *python.modules)),
    )
