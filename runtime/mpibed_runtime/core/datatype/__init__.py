"""MPI datatypes: type maps, their flat layouts, and the predefined types by name."""

from mpibed_runtime.core.datatype.layout import ByteRuns
from mpibed_runtime.core.datatype.predefined import BYTE, PREDEFINED
from mpibed_runtime.core.datatype.typemap import Typemap

__all__ = ["BYTE", "PREDEFINED", "ByteRuns", "Typemap"]
