"""MPI datatypes: type maps, their flat layouts, and the predefined types by name."""

from mpibed_runtime.core.datatype.layout import Layout
from mpibed_runtime.core.datatype.predefined import BYTE, PREDEFINED
from mpibed_runtime.core.datatype.typemap import Datatype

__all__ = ["BYTE", "PREDEFINED", "Datatype", "Layout"]
