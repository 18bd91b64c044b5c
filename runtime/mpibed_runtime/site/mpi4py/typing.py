"""The names that programs use in annotations. Type checkers read them from the real mpi4py."""

from typing import Any

SupportsBuffer = SupportsDLPack = SupportsCAI = Buffer = Bottom = InPlace = Any
Aint = Count = Displ = Offset = int
TypeSpec = BufSpec = BufSpecB = BufSpecV = BufSpecW = TargetSpec = Any
