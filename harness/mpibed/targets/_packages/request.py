"""Sorts a case's pip requirements into those that a wheel serves and those that link to the MPI."""

from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mpibed.support.packages import Packages, conda_name

MPI4PY = "4.1.2"  # what every target has


class Binding(NamedTuple):
    """A Python package that links to the MPI. PyPI's wheel of it, if there is one, knows of no MPI."""

    library: str | None = None  # conda's name for what it binds
    has_serial_wheel: bool = False
    tools: tuple[str, ...] = ()  # what its source needs to be built; with none, it is never built here


BINDINGS = {
    "mpi4py": Binding(tools=("setuptools<75", "wheel", "cython>=3,<3.1")),
    "h5py": Binding(
        "hdf5", True, ("setuptools", "cython>=3,<4", "pkgconfig", "numpy>=2,<3", f"mpi4py=={MPI4PY}")
    ),
    "netcdf4": Binding("libnetcdf", True),
    "petsc4py": Binding("petsc"),
    "slepc4py": Binding("slepc"),
}


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


class Request(NamedTuple):
    specs: tuple[str, ...]  # conda's
    bindings: tuple[Requirement, ...]  # mpi4py first, since others are built against it
    wheels: tuple[Requirement, ...]

    @classmethod
    def of(cls, packages: Packages) -> "Request":
        wanted = [
            each
            for each in packages.requirements
            if (not each.marker or each.marker.evaluate())
            and not (name_of(each) == "mpi4py" and MPI4PY in each.specifier)
        ]
        bindings = tuple(each for name in BINDINGS for each in wanted if name_of(each) == name)
        return cls(tuple(packages.specs), bindings, tuple(each for each in wanted if each not in bindings))

    @property
    def needs_conda(self) -> bool:
        return bool(self.specs or self.bindings)

    @property
    def libraries(self) -> list[str]:
        return [library for each in self.bindings if (library := BINDINGS[name_of(each)].library)]

    @property
    def names(self) -> set[str]:
        """The conda packages whose programs go on PATH."""
        return {*map(conda_name, self.specs), *self.libraries, "pkg-config"}

    def __str__(self) -> str:
        return ", ".join([*self.specs, *map(str, self.bindings)])


def needs_real_mpi(packages: Packages) -> str | None:
    """Say why the Python runtime cannot have these packages."""
    request = Request.of(packages)
    linked = [str(each) for each in request.bindings if not BINDINGS[name_of(each)].has_serial_wheel]
    if names := [*request.specs, *linked]:
        return f"needs a real MPI for {', '.join(names)}: the runtime takes only plain wheels"
    return None
