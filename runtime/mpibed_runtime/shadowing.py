"""Keeps a program's modules and the runtime's apart where they have the same name, such as `json.py`.

A real MPI is written in C and imports no Python module. So a program that works there may have a file named
after any part of the standard library, and the runtime must not import that file by mistake.
"""

import os
import sys


def shadowed_names(folders: list[str]) -> dict[str, str]:
    """Map each standard module that one of the folders hides to that folder."""
    hidden = {}
    for folder in folders:
        try:
            entries = os.listdir(folder or ".")
        except OSError:  # such as a zip file, or a folder that is not there
            continue
        for entry in entries:
            name = entry.partition(".")[0]
            if name in sys.stdlib_module_names and _is_module(os.path.join(folder, entry)):
                hidden[name] = folder
    return hidden


def _is_module(path: str) -> bool:
    return path.endswith((".py", ".so")) or os.path.exists(os.path.join(path, "__init__.py"))


def leave_out_shadowing_folders() -> dict[str, str]:
    """Take the folders that hide a standard module off `sys.path`, and return what they hid."""
    standard = os.path.dirname(os.__file__)
    # Only a folder that comes before the standard library can hide anything.
    ahead = sys.path[: sys.path.index(standard)] if standard in sys.path else []
    hidden = shadowed_names(ahead)
    sys.path[:] = [folder for folder in sys.path if folder not in hidden.values()]
    return hidden


def import_runtime_apart() -> None:
    """If the program hides a standard module, import all of the runtime now, with the standard ones."""
    path = sys.path[:]
    hidden = leave_out_shadowing_folders()
    if not hidden:
        return

    def take_hidden() -> dict[str, object]:
        """Remove the modules with a contested name from `sys.modules`, and return them."""
        names = [name for name in sys.modules if name.partition(".")[0] in hidden]
        return {name: sys.modules.pop(name) for name in names}

    # Put the program's modules of those names aside, import the runtime, and then swap them back. The
    # runtime's modules keep their own references to the standard ones.
    programs = take_hidden()
    try:
        import importlib
        import pkgutil

        for module in pkgutil.walk_packages([os.path.dirname(__file__)], f"{__package__}."):
            importlib.import_module(module.name)
    finally:
        take_hidden()
        sys.modules.update(programs)  # type: ignore[arg-type]
        sys.path[:] = path
