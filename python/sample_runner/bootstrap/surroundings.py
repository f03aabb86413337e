"""Notes what an import could depend on and a script could change, to tell whether an import may be made early."""

from __future__ import annotations

import _warnings
import os
import sys

from .origins import files_of, is_released

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

ModuleType = type(sys)
FunctionType = type(lambda: None)


def warning_filters() -> list[Any]:
    filters: list[Any] = sys.modules.get("warnings", _warnings).filters
    return filters


class ModuleState:
    """The globals of those modules that are not released code, and the members of each global."""

    def __init__(self, names: Iterable[str]) -> None:
        own = [name for name in names if name in sys.modules and not all(map(is_released, files_of({name})))]
        self._modules = [(name, vars(sys.modules[name])) for name in own]
        self._contents = [_contents(scope) for _, scope in self._modules]

    def changed_module(self) -> str | None:
        for (name, scope), before in zip(self._modules, self._contents):
            now = _contents(scope)
            if len(now) != len(before) or any(a is not b for a, b in zip(now, before)):
                return name
        return None


def _contents(scope: dict[str, object]) -> list[object]:
    found = []
    for name, value in list(scope.items()):
        kind = type(value)
        if str(name).startswith("__") or issubclass(kind, ModuleType):
            continue
        found.append(value)
        if kind in (list, set):
            found += value  # type: ignore[arg-type]
        elif issubclass(kind, dict):
            found += dict.values(value)  # type: ignore[arg-type]
        elif issubclass(kind, type):
            found += vars(value).values()
        elif kind is not FunctionType and kind.__dictoffset__:
            found += object.__getattribute__(value, "__dict__").values()
    return found


class Surroundings:
    """As they are when a script starts."""

    def __init__(self, modules: ModuleState | None) -> None:
        self._modules = modules
        self._environment = dict(os.environb)
        self._path = list(sys.path)
        self._cwd = os.getcwd()
        self._strict_filters = _strict_filters()

    def change(self, variables: Collection[bytes] | None = None) -> str | None:
        """What differs now. Of the environment only `variables` count, if they are given."""
        for name, _ in self._environment.items() ^ os.environb.items():
            if variables is None or name in variables:
                return os.fsdecode(name)
        if sys.path != self._path:
            return "sys.path"
        if os.path.realpath("/proc/self/cwd") != self._cwd:
            return "the current folder"
        if _strict_filters() != self._strict_filters:
            return "the warning filters"
        return self._modules.changed_module() if self._modules is not None else None

    def set_variable(self, name: bytes, value: bytes) -> None:
        """As an import did, so it is no change by the script."""
        os.environb[name] = self._environment[name] = value


def _strict_filters() -> list[object]:
    return [entry for entry in warning_filters() if entry[0] == "error"]
