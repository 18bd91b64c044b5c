"""Brings a marked test to the nodes, with its project and the packages that it imports.

Nodes that see the host's files use them where they are. Others get copies.
"""

import ast
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, resources
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mpibed.backends.base import File, Nodes
from mpibed.support import limits
from mpibed.support.errors import UsageError

# The target supplies the first two. The ranks need neither this plugin's dependencies nor workers.
_NOT_SHIPPED = {"mpi4py", "numpy", "mpibed", "pytest-xdist"}
_PACKAGES = pytest.StashKey[Path]()


def folder_of(nodes: Nodes) -> PurePosixPath:
    """Return where the ranks find their program and its plan, and leave their reports."""
    return nodes.root / "pytest"


def ship(test: pytest.Item, nodes: Nodes, *, host_files: bool) -> None:
    """Make the project reachable from the nodes, and put `on_rank.py` and its plan there."""
    config = test.config
    root = config.rootpath
    search_path = [Path(entry).absolute() for entry in sys.path]
    if host_files:
        nodes.expose([root, test.path, config.invocation_params.dir, *search_path])
        copy = PurePosixPath(root)
        path = list(map(str, search_path))
    else:
        if not test.path.is_relative_to(root):
            raise UsageError(f"{test.path} is outside {root}, which is all that is copied. Set --rootdir")
        copy = nodes.home / root.name
        nodes.put({copy / name: file for name, file in _project_files(root)})
        path = [str(copy / entry.relative_to(root)) for entry in search_path if entry.is_relative_to(root)]
        path.append(str(nodes.share(_packages(config))))

    def on_nodes(path: Path) -> str:
        return str(copy / path.relative_to(root) if path.is_relative_to(root) else path)

    arguments = [f"{on_nodes(test.path)}::{test.nodeid.partition('::')[2]}", f"--rootdir={copy}"]
    arguments += ["-s", "-o", "addopts=", "-p", "no:mpibed", "-p", "no:cacheprovider", "-p", "no:xdist"]
    arguments += [f"--import-mode={config.getoption('importmode')}", f"--tb={config.getoption('tbstyle')}"]
    arguments += ["-o", f"verbosity_assertions={config.get_verbosity(config.VERBOSITY_ASSERTIONS)}"]
    if config.inipath:
        arguments += ["-c", on_nodes(config.inipath)]
    if test.get_closest_marker("xfail"):
        arguments.append("--runxfail")  # the outer run applies the marker, to all ranks together
    options = {name: value for name, value in vars(config.option).items() if _is_json(value)}
    started_in = config.invocation_params.dir
    directory = on_nodes(started_in if host_files or started_in.is_relative_to(root) else root)
    plan = {"path": path, "directory": directory, "arguments": arguments, "options": options}
    program = resources.files(__package__).joinpath("on_rank.py").read_bytes()
    folder = folder_of(nodes)
    nodes.put({folder / "plan.json": File(json.dumps(plan).encode()), folder / "on_rank.py": File(program)})


def _is_json(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)


def _project_paths(root: Path) -> Iterator[Path]:
    """Yield the project's files, less hidden folders, byte code and virtual environments."""
    count = size = 0
    for parent, folders, names in os.walk(root):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__pycache__")) and not Path(parent, name, "pyvenv.cfg").exists()
        ]
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            count, size = count + 1, size + path.stat().st_size
            if count > limits.COPY_FILES or size > limits.COPY_BYTES:
                raise UsageError(
                    f"{root} is too large to copy to the nodes: the limit is {limits.COPY_FILES:,} files and "
                    f"{limits.COPY_BYTES // limits.MIB} MiB. Use the back end namespaces, or --rootdir"
                )
            yield path


def _project_files(root: Path) -> Iterator[tuple[Path, File]]:
    for path in list(_project_paths(root)):
        yield path.relative_to(root), File(path.read_bytes(), os.access(path, os.X_OK))


def _packages(config: pytest.Config) -> Path:
    """Copy pytest, its plugins, what the project imports, and their dependencies into one folder."""
    if _PACKAGES not in config.stash:
        scratch = tempfile.TemporaryDirectory(prefix="mpibed-")
        config.add_cleanup(scratch.cleanup)
        folder = Path(scratch.name, "packages")
        folder.mkdir()
        imported = {name for path in _project_paths(config.rootpath) for name in _imports(path)}
        plugins = [
            distribution.project_name for _, distribution in config.pluginmanager.list_plugin_distinfo()
        ]
        owners = [owner for name in imported for owner in _owners().get(name, [])]
        wanted = _with_dependencies(["pytest", *plugins, *owners])
        modules = {name for name, each in _owners().items() if wanted.keys() & map(canonicalize_name, each)}
        for name in (modules | imported) - sys.stdlib_module_names - {"mpi4py", "numpy"}:
            _copy_module(name, folder)
        for distribution in wanted.values():
            _copy_metadata(distribution, folder)
        config.stash[_PACKAGES] = folder
    return config.stash[_PACKAGES]


@cache
def _owners() -> dict[str, list[str]]:
    """Map each top-level module to the distributions that install it."""
    return dict(metadata.packages_distributions())


def _imports(path: Path) -> Iterator[str]:
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError):  # a file that is never imported may hold anything
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    yield node.module.partition(".")[0]


def _with_dependencies(names: list[str]) -> dict[str, metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    while names:
        name = canonicalize_name(names.pop())
        if name not in found and name not in _NOT_SHIPPED:
            with suppress(metadata.PackageNotFoundError):
                found[name] = metadata.distribution(name)
                requirements = map(Requirement, found[name].requires or ())
                names += [each.name for each in requirements if not each.marker or each.marker.evaluate()]
    return found


def _copy_module(name: str, folder: Path) -> None:
    """Copy a module from wherever Python finds it, which for an editable install is its source tree."""
    spec = find_spec(name) if name.isidentifier() and not name.startswith("__") else None
    if spec is None:
        return
    for source in map(Path, spec.submodule_search_locations or filter(None, [spec.origin])):
        if source.is_dir():
            shutil.copytree(
                source, folder / name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
            )
            # A wheel keeps the libraries that it bundles beside its package.
            if (libraries := source.with_name(f"{name}.libs")).is_dir():
                shutil.copytree(libraries, folder / libraries.name, dirs_exist_ok=True)
        elif source.is_file():
            shutil.copy(source, folder)


def _copy_metadata(distribution: metadata.Distribution, folder: Path) -> None:
    """pytest finds its plugins by these files, and many packages their own version."""
    info = folder / f"{distribution.name.replace('-', '_')}-{distribution.version}.dist-info"
    info.mkdir()
    for name in ("METADATA", "entry_points.txt"):
        (info / name).write_text(distribution.read_text(name) or "", encoding="utf-8")
