"""Writes and builds what a compiler needs: the headers, the Fortran modules and `libmpi`.

`templates` has the parts that are written by hand. `$name` in one stands for generated text.
"""

from pathlib import Path
from string import Template

from mpibed_runtime.compiled import table

TEMPLATES = Path(__file__).parent / "templates"


def fill(template: str, **parts: str) -> str:
    return Template((TEMPLATES / template).read_text()).substitute(parts)


def functions_in(language: str) -> list[table.Function]:
    table.load(table.COMMON + table.OTHERS)
    return [function for (each, _), function in sorted(table.FUNCTIONS.items()) if each == language]
