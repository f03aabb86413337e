"""Modules that a host has loaded, and that a script finds only once it imports them."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType

    from .output import Output


class HiddenImport:
    """What one import loaded. Its head is the module that was asked for, and its body all that came with that."""

    def __init__(self, head: str, names: Iterable[str]) -> None:
        self.head = head
        self.modules: dict[str, ModuleType] = {name: sys.modules[name] for name in names}
        self.is_early = True  # the script makes it somewhere after its leading imports, if at all
        self.output: Output | None = None
        self.variables: dict[bytes, bytes] = {}  # that it set
        self.needs: set[str] = set()  # the hidden modules that it imported, directly or not
        self._attributes: dict[str, dict[str, object]] = {}  # by module, the globals of the parent that names it

    def hide(self) -> None:
        parents = {name: sys.modules.get(name.rpartition(".")[0]) for name in self.modules}
        for name, module in self.modules.items():
            sys.modules.pop(name, None)
            parent, _, child = name.rpartition(".")
            # What a package in the body does with its own modules stays as it is, unless one is the head.
            if isinstance(parents[name], type(sys)) and (parent not in self.modules or name == self.head):
                scope = object.__getattribute__(parents[name], "__dict__")
                if scope.get(child) is module:
                    del scope[child]
                    self._attributes[name] = scope

    def show(self, with_head: bool) -> None:
        for name, module in self.modules.items():
            if name not in sys.modules and (with_head or name != self.head):
                sys.modules[name] = module
                if name in self._attributes:
                    self._attributes[name].setdefault(name.rpartition(".")[2], module)

    def release(self) -> None:
        self.modules = {}
        self._attributes = {}

    def unset_variables(self, before: dict[bytes, bytes]) -> None:
        for name, value in os.environb.items() - before.items():
            self.variables[name] = value
            del os.environb[name]
        os.environb.update(before)
