"""What an install from conda-forge holds, and the targets that are such an install."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath

from msgspec.structs import replace
from packaging.version import Version

from mpibed.backends.base import Interpreter, Nodes
from mpibed.results import Build
from mpibed.support.families import TITLES
from mpibed.targets._packages.conda import recipe_for
from mpibed.targets._packages.furnishing import Conda
from mpibed.targets._packages.request import Request
from mpibed.targets._packages.source import HostCompiler
from mpibed.targets._real import mpich, tools
from mpibed.targets._real.forge import stock
from mpibed.targets._real.forge.install import Recipe, install, uninstall
from mpibed.targets._real.installation import Installation, Python, build_id, link_into_nodes
from mpibed.targets._real.target import RealTarget


def build_in(prefix: Path) -> Build:
    packages = {each.name: each for each in stock.packages(prefix)}
    family = next(family for family in TITLES if family in packages)
    pins = tuple(f"{name}={each.version}={each.build}" for name, each in sorted(packages.items()))
    platform = packages[family].subdir
    return Build(id=build_id(platform, *pins), family=family, version=packages[family].version, packages=pins)


def size_text(prefixes: Collection[Path]) -> str:
    """Return the column of `mpibed targets` for what is installed in these prefixes."""
    size = sum(stock.size(prefix) for prefix in prefixes)
    return f"installed, {size >> 20} MiB" if prefixes else ""


class ForgeTarget(RealTarget):
    def __init__(self, name: str, recipe: Recipe, named: Collection[str] = ()) -> None:
        """The programs of the `named` packages go on PATH, besides those of the MPI."""
        super().__init__(name)
        self.recipe = recipe
        self._named = named
        self._builds: dict[Path, Build] = {}

    def remove(self) -> bool:
        return super().remove() | uninstall(self.recipe)

    def build_for(self, machine: str) -> tuple[Path, Build]:
        with self.failing_once():
            directory = install(self.recipe, machine)
        return directory, self._build_in(directory)

    def _build_in(self, directory: Path) -> Build:
        if directory not in self._builds:
            self._builds[directory] = build_in(directory)
        return self._builds[directory]

    def install(self, nodes: Nodes) -> Installation:
        return self._installation(*self.build_for(nodes.python.machine), nodes)

    def install_with(self, request: Request, nodes: Nodes) -> tuple[Installation, Conda]:
        """The packages share one prefix with a second copy of the MPI, as conda means them to."""
        _, build = self.build_for(nodes.python.machine)
        directory = install(recipe_for(request, self.name, build, self.recipe.specs), nodes.python.machine)
        build = replace(build, packages=self._build_in(directory).packages)
        installation = self._installation(directory, build, nodes)
        variables = mpich.wrapper_variables if build.family == "mpich" else tools.wrapper_variables
        compiler = HostCompiler(directory / "bin/mpicc", variables(tools.HOST_COMPILERS))
        return installation, Conda(directory, installation.library.parent.parent, compiler)

    def _installation(self, directory: Path, build: Build, nodes: Nodes) -> Installation:
        prefix = link_into_nodes(nodes, directory, "prefix")
        programs = tools.tools_in(directory / "bin", build.family) | self._named_programs(directory)
        programs |= {path.name: path for path in directory.glob("sbin/ibstat*")}
        # The nodes see the prefix at another path than the one that was written into it.
        if build.family == "mpich":
            # The wrappers of some builds leave it to conda's own compilers to add the run path.
            compilers = {
                name: f"{each} -Wl,-rpath,{prefix}/lib" for name, each in tools.HOST_COMPILERS.items()
            }
            environment = mpich.wrapper_variables(compilers)
        else:
            environment = {f"{project}_PREFIX": str(prefix) for project in ("OPAL", "PRTE", "PMIX")}
            environment |= tools.wrapper_variables(tools.HOST_COMPILERS | tools.relocated_flags(prefix))
        return Installation(
            build,
            programs={name: prefix / path.relative_to(directory) for name, path in programs.items()},
            library=prefix / "lib/libmpi.so",
            environment=environment,
            python=self._python(build, prefix, nodes),
            preload=("nocuda",) if build.family == "openmpi" else (),
            scripts=tools.relocated_scripts(programs, directory, prefix),
            old_hwloc=(directory / "lib/libhwloc.so.5").exists(),
        )

    def _named_programs(self, directory: Path) -> dict[str, Path]:
        packages = stock.packages(directory) if self._named else []
        return stock.programs([each for each in packages if each.name in self._named], directory)

    def _python(self, build: Build, prefix: PurePosixPath, nodes: Nodes) -> Python:
        """Ranks get the install's own Python only if it was asked for."""
        versions = {name: version for name, version, _ in (pin.split("=") for pin in build.packages)}
        if "python" not in versions or {"python", "mpi4py"}.isdisjoint(self._named):
            return Python(nodes.python)
        version = Version(versions["python"])
        own = Interpreter(str(prefix / "bin/python"), (version.major, version.minor), nodes.python.machine)
        return Python(own, "own" if "mpi4py" in versions else "wheel")
