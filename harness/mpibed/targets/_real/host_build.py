"""An Open MPI that is installed on the host, and what it needs of the caller's environment.

A run starts with none of the caller's variables, but a build may depend on some that an environment module or
a shell profile has set. `HostBuild` finds out which, once, and only those are passed on.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mpibed.backends.base import Environment
from mpibed.support.errors import UsageError
from mpibed.support.store import first_damage
from mpibed.targets._real import ompi_info
from mpibed.targets._real.tools import HOST_COMPILERS, tools_in

_WRAPPERS = {"CC": "mpicc", "CXX": "mpicxx", "FC": "mpifort"}
_RELOCATION = re.compile(
    r"(OPAL|PRTE|PMIX)_((INSTALL_|EXEC_)?PREFIX|(DEST|S?BIN|(PKG)?(LIB|DATA|INCLUDE)|DATAROOT)DIR)"
)
_PLAIN_COMPILERS = {Path(), Path("/bin"), Path("/usr/bin")}
_PARAMETER_FILES = ("openmpi-mca-params.conf", "openmpi-mca-params-override.conf")
_OWN_LIBRARIES = ("libmpi.so*", "libmpi_*.so*", "liboshmem.so*", "libopen-*.so*", "libmca_common_*.so*")


class Libraries(NamedTuple):
    found: frozenset[Path]
    missing: frozenset[str]


def callers_library_path() -> list[Path]:
    """Return the directories on the caller's LD_LIBRARY_PATH."""
    entries = re.split("[:;]", os.environ.get("LD_LIBRARY_PATH", ""))
    return [Path(entry).absolute() for entry in entries if os.path.isdir(entry)]


def library_path_variable(directories: Iterable[Path]) -> dict[str, str]:
    value = ":".join(map(str, dict.fromkeys(directories)))
    return {"LD_LIBRARY_PATH": value} if value else {}


def libraries_of(files: Sequence[Path], library_path: Iterable[Path]) -> Libraries:
    """Ask the host's dynamic loader which libraries the files would load with that LD_LIBRARY_PATH."""
    environment = {"PATH": os.defpath, **library_path_variable(library_path)}
    report = os.fsdecode(subprocess.run(["ldd", *files], env=environment, capture_output=True).stdout)
    return Libraries(
        frozenset(Path(path).resolve() for path in re.findall(r" => (/.*) \(0x", report)),
        frozenset(re.findall(r"(\S+) => not found", report)),
    )


class HostBuild:
    def __init__(self, name: str, programs: Path) -> None:
        self._ompi_info = (programs / "ompi_info").resolve()
        self._programs = programs
        self.prefix = self._ompi_info.parent.parent
        try:
            self._relocation, self._report = self._locate()
        except ompi_info.NoAnswer as error:
            raise UsageError(f"target '{name}' is not a working Open MPI installation: {error}") from None
        self.version = self._report.version
        self._libdir = self._report.paths["libdir"]
        self.library = self._libdir / self._wrapper_data("mpicc").get("dyn_lib_file", "libmpi.so")
        if not self.library.exists():
            raise UsageError(
                f"target '{name}' has no {self.library}. Install the development package, "
                "or build with shared libraries"
            )

    def _locate(self) -> tuple[Environment, ompi_info.BuildInfo]:
        """Return the variables that tell a moved build where it is now, and its report."""
        own = [directory for name in ("lib", "lib64") if (directory := self.prefix / name).is_dir()]
        libraries = library_path_variable([*own, *callers_library_path()])
        # Use the caller's OPAL_PREFIX and its like only if they point at this build, and not at another.
        roots = filter(None, map(os.environ.get, ("OPAL_PREFIX", "OPAL_DESTDIR")))
        if any(Path(root).resolve() in (self.prefix, self.prefix.parent) for root in roots):
            relocation = {name: value for name, value in os.environ.items() if _RELOCATION.fullmatch(name)}
        else:
            report = ompi_info.ask(self._ompi_info, libraries)
            bindir = report.paths.get("bindir", self._ompi_info.parent)
            is_where_it_was_built = (bindir / "ompi_info").resolve() == self._ompi_info
            if is_where_it_was_built or not self._is_whole_prefix():
                return {}, report
            relocation = {"OPAL_PREFIX": str(self.prefix)}
        if "OPAL_PREFIX" in relocation:
            for variable, mark in (("PRTE_PREFIX", "bin/prted"), ("PMIX_PREFIX", "share/pmix")):
                if (self.prefix / mark).exists():
                    relocation.setdefault(variable, str(self.prefix))
        return relocation, ompi_info.ask(self._ompi_info, libraries | relocation)

    def _is_whole_prefix(self) -> bool:
        """Tell a moved build from a folder of scripts that call one."""
        return (self.prefix / "share/openmpi").is_dir()

    def _path(self, name: str, usual: str) -> Path:
        return self._report.paths.get(name, self.prefix / usual)

    def _wrapper_data(self, wrapper: str) -> dict[str, str]:
        file = self._path("pkgdatadir", "share/openmpi") / f"{wrapper}-wrapper-data.txt"
        text = os.fsdecode(file.read_bytes()) if file.is_file() else ""
        return dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))

    @cached_property
    def tools(self) -> dict[str, Path]:
        """Return the build's programs by name, with those of a PRRTE or PMIx that was installed apart."""
        parts = [part / "bin" for part in self._report.parts if (part / "bin").is_dir()]
        tools = {
            name: path
            for directory in parts
            for name, path in tools_in(directory).items()
            if name.startswith("p")  # only prte, pmix_info and the like: /usr may hold another mpirun
        }
        return tools | tools_in(self._ompi_info.parent) | tools_in(self._programs)

    @cached_property
    def compilers(self) -> dict[str, list[str]]:
        """Return each language's command: the build's own compiler if it can be found, or the host's."""
        compilers = {}
        search = f"{self._ompi_info.parent}:{os.environ.get('PATH', '')}"
        for flag, wrapper in _WRAPPERS.items():
            own, *options = self._wrapper_data(wrapper).get("compiler", "").split() or [HOST_COMPILERS[flag]]
            found = shutil.which(own, path=search) or shutil.which(Path(own).name, path=search)
            compilers[flag] = [os.path.abspath(found), *options] if found else [HOST_COMPILERS[flag]]
        return compilers

    @cached_property
    def has_stale_flags(self) -> bool:
        """Say whether the wrappers of a moved build still name its old place."""
        flags = self._wrapper_data("mpicc").get("linker_flags", "")
        follows = "${libdir}" in flags or str(self._libdir) in flags
        return "OPAL_PREFIX" in self._relocation and not follows

    @cached_property
    def is_from_conda(self) -> bool:
        return any(self.prefix.glob("conda-meta/openmpi-*.json"))

    @cached_property
    def parameters(self) -> dict[str, bytes]:
        files = [self._path("sysconfdir", "etc") / name for name in _PARAMETER_FILES]
        return {file.name: file.read_bytes() for file in files if os.access(file, os.R_OK)}

    @cached_property
    def environment(self) -> Environment:
        return self._relocation | library_path_variable(self._library_path)

    @cached_property
    def directories(self) -> list[Path]:
        """Return the host directories that the nodes must see."""
        compilers = [Path(words[0]) for words in self.compilers.values() if os.path.isabs(words[0])]
        programs = [*compilers, *self.tools.values()]
        homes = {each.parent for program in programs for each in (program, program.resolve())}
        # A program in /opt/gcc/bin needs all of /opt/gcc. For /usr/bin that would take in too much.
        prefixes = {home.parent if home.name == "bin" and len(home.parts) > 3 else home for home in homes}
        directories = {
            *prefixes,
            *(self.prefix, self._libdir, *self._library_path),
            *(self._path(name, ".") for name in ("pkglibdir", "pkgdatadir", "incdir")),
            *(library.parent for library in self._core_libraries.found),
        }
        return [
            each for each in sorted(directories) if each.is_dir() and directories.isdisjoint(each.parents)
        ]

    @cached_property
    def _core(self) -> list[Path]:
        """Return the files without which no job runs."""
        names = ("ompi_info", "mpirun", "orted", "prted", "mpicc")
        return [self.library, *(self.tools[name] for name in names if name in self.tools)]

    @cached_property
    def _own_libraries(self) -> list[Path]:
        libraries = [path for pattern in _OWN_LIBRARIES for path in self._libdir.glob(pattern)]
        return [*libraries, *self._path("pkglibdir", "lib/openmpi").glob("*.so")]

    @cached_property
    def _library_path(self) -> list[Path]:
        """Return the LD_LIBRARY_PATH that the build needs, which is often none.

        If it uses the caller's directories, they go behind its own, so that no other MPI's library wins.
        """
        own, callers = [self._libdir], callers_library_path()
        if callers and self._uses(callers):
            return own + callers
        links_by_path = "rpath" in self._wrapper_data("mpicc").get("linker_flags", "rpath")
        finds_itself = links_by_path and libraries_of(self._core, []) == libraries_of(self._core, own)
        return [] if finds_itself else own

    def _uses(self, directories: list[Path]) -> bool:
        """Say whether the build may need these directories on LD_LIBRARY_PATH."""
        own = [self._libdir]
        # A compiler from an environment module runs programs whose libraries we cannot list, so it may.
        if any(Path(words[0]).parent not in _PLAIN_COMPILERS for words in self.compilers.values()):
            return True
        files = sorted({path.resolve() for path in self._core + self._own_libraries})
        if libraries_of(files, own + directories) != libraries_of(files, own):
            return True
        try:
            ompi_info.ask(self._ompi_info, self._relocation | library_path_variable(own))
        except ompi_info.NoAnswer:
            return True
        return self._libdir.resolve() in map(Path.resolve, directories)

    @cached_property
    def _core_libraries(self) -> Libraries:
        return libraries_of(self._core, self._library_path)

    @cached_property
    def damage(self) -> str | None:
        """Say what is wrong with the files and what to do. Builds vary, so only certain damage is named."""
        required = ["mpirun"]
        if "orterun" in self.tools:
            required.append("orted")
        elif "prte" in self.tools:
            required.append("prted")
        programs = [self.tools.get(name, self._programs / name) for name in required]
        # A link to a library of an earlier install, or to a program of another package, may dangle.
        others = filter(Path.exists, [*self._own_libraries, *self.tools.values()])
        try:
            if problem := first_damage([*programs, *self._core, *others, *self._core_libraries.found]):
                return f"{problem}. Install the build again"
        except OSError as error:
            return str(error)
        if missing := ", ".join(sorted(self._core_libraries.missing)):
            return f"it cannot load {missing}. Load its modules, set LD_LIBRARY_PATH, or install it again"
        return None
