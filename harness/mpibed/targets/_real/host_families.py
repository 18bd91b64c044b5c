"""Where each family keeps the parts of an installation, and how a moved one is told of its new place."""

import os
import re
from pathlib import Path, PurePosixPath

from mpibed.backends.base import Environment, Nodes
from mpibed.targets._real import mpich, tools, versions
from mpibed.targets._real.host_build import HostBuild, output_of
from mpibed.targets._real.installation import Installation, Python, link_into_nodes
from mpibed.targets._real.openmpi import PARAMETER_FILES

_RELOCATION = re.compile(
    r"(OPAL|PRTE|PMIX)_((INSTALL_|EXEC_)?PREFIX|(DEST|S?BIN|(PKG)?(LIB|DATA|INCLUDE)|DATAROOT)DIR)"
)
_OPEN_MPI_LIBRARIES = ("libmpi.so*", "libmpi_*.so*", "liboshmem.so*", "libopen-*.so*", "libmca_common_*.so*")
_MPICH_LIBRARIES = ("libmpich*.so*", "libmpicxx.so*", "libmpifort.so*")


class OpenMpiBuild(HostBuild):
    family = "openmpi"
    reporter = "ompi_info"

    def _inspect(self, environment: Environment) -> None:
        self._relocation, self._info = self._locate(environment)
        self.version, self.commit = self._info.version, self._info.commit
        libdir = self._info.paths["libdir"]
        self.library = libdir / self._wrapper_data("mpicc").get("dyn_lib_file", "libmpi.so")
        self.tools = self._tools()
        self._own_directories = [self._path(name, ".") for name in ("pkglibdir", "pkgdatadir", "incdir")]
        self._parameter_files = [self._path("sysconfdir", "etc") / name for name in PARAMETER_FILES]
        self._own_files = [
            *(path for pattern in _OPEN_MPI_LIBRARIES for path in libdir.glob(pattern)),
            *self._path("pkglibdir", "lib/openmpi").glob("*.so"),
            *self._path("pkgdatadir", "share/openmpi").glob("*-wrapper-data.txt"),
            *self._path("incdir", "include").glob("mpi*.h"),
            *(file for file in self._parameter_files if os.access(file, os.R_OK)),
        ]

    def _report(self, environment: Environment) -> versions.BuildInfo:
        return versions.read_ompi_info(output_of([self._reporter, *versions.OMPI_INFO_OPTIONS], environment))

    def _locate(self, libraries: Environment) -> tuple[Environment, versions.BuildInfo]:
        """Return the variables that tell a moved build where it is now, and its report."""
        # Use the caller's OPAL_PREFIX and its like only if they point at this build, and not at another.
        roots = filter(None, map(os.environ.get, ("OPAL_PREFIX", "OPAL_DESTDIR")))
        if any(Path(root).resolve() in (self.prefix, self.prefix.parent) for root in roots):
            relocation = {name: value for name, value in os.environ.items() if _RELOCATION.fullmatch(name)}
        else:
            report = self._report(libraries)
            bindir = report.paths.get("bindir", self._reporter.parent)
            is_where_it_was_built = (bindir / "ompi_info").resolve() == self._reporter
            is_whole_prefix = (self.prefix / "share/openmpi").is_dir()  # and not scripts that call a build
            if is_where_it_was_built or not is_whole_prefix:
                return {}, report
            relocation = {"OPAL_PREFIX": str(self.prefix)}
        if "OPAL_PREFIX" in relocation:
            for variable, mark in (("PRTE_PREFIX", "bin/prted"), ("PMIX_PREFIX", "share/pmix")):
                if (self.prefix / mark).exists():
                    relocation.setdefault(variable, str(self.prefix))
        return relocation, self._report(libraries | relocation)

    def _path(self, name: str, usual: str) -> Path:
        return self._info.paths.get(name, self.prefix / usual)

    def _wrapper_data(self, wrapper: str) -> dict[str, str]:
        file = self._path("pkgdatadir", "share/openmpi") / f"{wrapper}-wrapper-data.txt"
        text = os.fsdecode(file.read_bytes()) if file.is_file() else ""
        return dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))

    def _tools(self) -> dict[str, Path]:
        """Return the build's programs by name, with those of a PRRTE or PMIx that was installed apart."""
        parts = [part / "bin" for part in self._info.parts if (part / "bin").is_dir()]
        found = {
            name: path
            for directory in parts
            for name, path in tools.tools_in(directory, "openmpi").items()
            if name.startswith("p")  # only prte, pmix_info and the like: /usr may hold another mpirun
        }
        for directory in (self._reporter.parent, self._programs):
            found |= tools.tools_in(directory, "openmpi")
        return found

    def _compiler_of(self, wrapper: str) -> str:
        return self._wrapper_data(wrapper).get("compiler", "")

    def _links_by_path(self) -> bool:
        return "rpath" in self._wrapper_data("mpicc").get("linker_flags", "rpath")

    def _required(self) -> list[str]:
        if "orterun" in self.tools:
            return ["mpirun", "orted"]
        return ["mpirun", "prted"] if "prte" in self.tools else ["mpirun"]

    def _has_stale_flags(self) -> bool:
        """Say whether the wrappers of a moved build still name its old place."""
        flags = self._wrapper_data("mpicc").get("linker_flags", "")
        follows = "${libdir}" in flags or str(self.library.parent) in flags
        return "OPAL_PREFIX" in self._relocation and not follows

    def installation(self, nodes: Nodes, *, as_it_is: bool) -> Installation:
        settings = _compiler_commands(self, nodes)
        if self._has_stale_flags():
            settings |= tools.relocated_flags(link_into_nodes(nodes, self.prefix, "prefix"))
        # A conda-forge build gets what it would get as `openmpi@RELEASE`, so both give the same verdicts.
        is_from_conda = any(self.prefix.glob("conda-meta/openmpi-*.json"))
        return _installation(self, nodes, tools.wrapper_variables(settings))._replace(
            preload=("nocuda",) if is_from_conda and not as_it_is else (),
            parameters={
                file.name: file.read_bytes() for file in self._parameter_files if file in self._own_files
            },
        )


class MpichBuild(HostBuild):
    family = "mpich"
    reporter = "mpichversion"

    def _inspect(self, environment: Environment) -> None:
        self._relocation = {}
        self.version = versions.read_mpichversion(self._report(environment))
        self.tools = tools.tools_in(self._reporter.parent, "mpich") | tools.tools_in(self._programs, "mpich")
        self._built_for = Path(self._setting("mpicc", "prefix") or self.prefix)
        libdir, headers = self._directory("libdir", "lib"), self._directory("includedir", "include")
        # Where Debian has several MPIs, libmpi.so may be another's.
        self.library = libdir / ("libmpich.so" if (libdir / "libmpich.so").exists() else "libmpi.so")
        self._own_directories = [headers]
        libraries = (path for pattern in _MPICH_LIBRARIES for path in libdir.glob(pattern))
        self._own_files = [*libraries, *headers.glob("mpi*.h")]

    def _report(self, environment: Environment) -> str:
        text = output_of([self._reporter], environment)
        versions.read_mpichversion(text)
        return text

    def _wrapper(self, name: str) -> str:
        return os.fsdecode(tools.script_text(self.tools[name])) if name in self.tools else ""

    def _setting(self, wrapper: str, name: str) -> str:
        """Read one of the variables that configure wrote at the top of a wrapper."""
        found = re.search(rf'^{name}="?(.*?)"?$', self._wrapper(wrapper), re.MULTILINE)
        return re.sub(r"\$\{(\w*prefix)\}", lambda m: self._setting(wrapper, m[1]), found[1]) if found else ""

    def _directory(self, name: str, usual: str) -> Path:
        directory = Path(self._setting("mpicc", name) or self._built_for / usual)
        inside = directory.is_relative_to(self._built_for)
        return self.prefix / directory.relative_to(self._built_for) if inside else directory

    def _compiler_of(self, wrapper: str) -> str:
        return self._setting(wrapper, {"mpicc": "CC", "mpicxx": "CXX", "mpifort": "FC"}[wrapper])

    def _links_by_path(self) -> bool:
        return False  # it depends on several of the wrapper's settings, and LD_LIBRARY_PATH does no harm

    def _required(self) -> list[str]:
        return ["mpiexec", "hydra_pmi_proxy"]

    def installation(self, nodes: Nodes, *, as_it_is: bool) -> Installation:
        installation = _installation(self, nodes, mpich.wrapper_variables(_compiler_commands(self, nodes)))
        if self._built_for.resolve() == self.prefix and " " not in str(self._built_for):
            return installation
        prefix = link_into_nodes(nodes, self.prefix, "prefix")
        return installation._replace(scripts=tools.relocated_scripts(self.tools, self._built_for, prefix))


def _installation(build: HostBuild, nodes: Nodes, wrapper_variables: Environment) -> Installation:
    return Installation(
        build.build,
        programs={name: PurePosixPath(path) for name, path in build.tools.items()},
        library=PurePosixPath(build.library),
        environment=build.environment | wrapper_variables,
        python=Python(nodes.python),
        old_hwloc=build.has_old_hwloc,
    )


def _compiler_commands(build: HostBuild, nodes: Nodes) -> dict[str, str]:
    """Join each compiler's command. The wrappers split it at spaces, so a path with one gets a link."""
    commands = {}
    for flag, (program, *options) in build.compilers.items():
        if " " in program:
            program = str(link_into_nodes(nodes, Path(program).parent, flag) / Path(program).name)
        commands[flag] = " ".join([program, *options])
    return commands
