"""The address of a buffer, which Python gives only through its C API."""

import ctypes
from typing import Any


def python_api(name: str, result: Any, *arguments: Any) -> Any:
    """Bind a function of Python's C API, leaving the shared `ctypes.pythonapi` prototypes alone."""
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


get_buffer = python_api("PyObject_GetBuffer", ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_release_buffer = python_api("PyBuffer_Release", None, ctypes.c_void_p)
_PyBuffer = ctypes.c_size_t * 11  # room for a Py_buffer, whose first field is the address
_ANY_LAYOUT = 0x118  # PyBUF_INDIRECT


def address_of(data: bytes | memoryview) -> int:
    if isinstance(data, memoryview) and data.nbytes and data.c_contiguous and not data.readonly:
        return ctypes.addressof(ctypes.c_char.from_buffer(data))  # quicker, but it takes nothing else
    exported = _PyBuffer()
    get_buffer(data, exported, _ANY_LAYOUT)
    address: int = exported[0]
    _release_buffer(exported)
    return address
