"""Finds modules in the PATH folder, which the runner puts at the end of sys.path."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import FrameType
    from typing import Any


class RootFinder:
    """Python takes any folder for a package, so a folder of examples called torch/ would stand in for an absent torch.

    Here a folder without __init__.py counts only for an import of something in it.
    """

    def __init__(self, root: str) -> None:
        machinery = sys.modules["_frozen_importlib_external"]
        self._root = root
        self._finder = machinery.FileFinder(root, *machinery._get_supported_file_loaders())

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, target)
        is_bare_folder = spec is not None and spec.loader is None
        # A script that puts the folder on sys.path itself gets what plain Python gives it.
        if not is_bare_folder or sys.path.count(self._root) > 1 or name in sys.modules:
            return spec
        held = {entry.partition(".")[0] for entry in os.listdir(os.path.join(self._root, name))}
        return spec if held & _wanted_members(name) else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)


def _is_import_machinery(frame: FrameType) -> bool:
    return "importlib" in frame.f_code.co_filename or frame.f_globals.get("__name__") == f"{__package__}.import_hook"


def _wanted_members(package: str) -> set[str]:
    """What the import under way may want from the package: `b` for `import a.b` and for `from a import b`."""
    members = set()
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and _is_import_machinery(frame):
        name = frame.f_locals.get("name")
        if isinstance(name, str) and name.startswith(package + "."):
            members.add(name.split(".")[1])
        frame = frame.f_back
    if frame is not None and not members:
        lists = (constant for constant in frame.f_code.co_consts if isinstance(constant, tuple))
        members = {name for names in lists for name in names if isinstance(name, str)}
    return members
