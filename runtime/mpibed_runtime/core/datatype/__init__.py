"""MPI datatypes.

A `Typemap` is a tree that `constructors` builds from the `PREDEFINED` types. Its `layout` is the same type
flattened into `ByteRuns`, which pack and unpack the data.
"""

from mpibed_runtime.core.datatype.layout import ByteRuns
from mpibed_runtime.core.datatype.predefined import BYTE, PREDEFINED
from mpibed_runtime.core.datatype.typemap import Typemap

__all__ = ["BYTE", "PREDEFINED", "ByteRuns", "Typemap"]
