"""Hears of each module that is about to be loaded, to show those that a host has hidden and to note the others."""

from __future__ import annotations

import _warnings
import os
import sys

from .origins import files_of, is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from types import FrameType, ModuleType
    from typing import Any

    from .hidden import HiddenImport
    from .surroundings import ModuleState, Surroundings

# Libraries put their own finders first in sys.meta_path, so an entry there would not hear of everything.
machinery: Any = sys.modules["_frozen_importlib"]


class ImportHook:
    """On its own it serves a host, whose further imports must see what a script's would."""

    def __init__(self, imports: list[HiddenImport]) -> None:
        self._imports = imports
        self._owners = {name: hidden for hidden in imports for name in hidden.modules}
        self._find_spec = machinery._find_spec
        self.shown: set[str] = set()  # the hidden modules that were imported

    def install(self) -> None:
        for hidden in reversed(self._imports):
            hidden.hide()
        machinery._find_spec = self.find_spec

    def remove(self) -> None:
        """Shows what is still hidden."""
        if machinery._find_spec == self.find_spec:
            machinery._find_spec = self._find_spec
        for hidden in dict.fromkeys(self._owners.values()):
            hidden.show(with_head=True)
        self._owners = {}

    def find_spec(self, name: str, path: object, target: object = None) -> Any:
        return self._find(name, path, target, sys._getframe(1))

    def _find(self, name: str, path: object, target: object, caller: FrameType) -> Any:
        if caller.f_code.co_name == "_find_and_load_unlocked":  # and not a mere search
            self._is_loading(name, caller)
            if name in self._owners:
                return machinery.ModuleSpec(name, self)
        return self._find_spec(name, path, target)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        name = placeholder.__name__
        hidden = self._owners[name]
        del sys.modules[name]
        for module in (*hidden.needs, name):
            owner = self._owners.get(module)
            if owner is not None:
                self._will_show(owner)
                owner.show(with_head=module == owner.head)
                self.shown.add(module)
        # From now on they are like any others, should the script remove one and import it again.
        for module in [module for module in self._owners if module in sys.modules]:
            del self._owners[module]
        if hidden.output is not None:
            hidden.output.print()
            for text, category in hidden.output.warnings:
                _warnings.warn(text, category, 2)

    def _is_loading(self, name: str, caller: FrameType) -> None:
        return None

    def _will_show(self, hidden: HiddenImport) -> None:
        return None


class Preloaded:
    """What a host hands to a fork."""

    def __init__(self) -> None:
        self.hidden: list[HiddenImport] = []
        self.statements: list[str] = []  # of the script, which the host has run
        self.variables: Collection[bytes] | None = None  # that the imports read; None if they may have read any
        self.module_state: ModuleState | None = None

    def release(self) -> None:
        """Nothing here may keep a module or its globals alive at exit."""
        for hidden in self.hidden:
            hidden.release()
        self.module_state = None


class ScriptImports(ImportHook):
    """A script's. It calls `give_up` if a hidden import might have gone otherwise at this point."""

    def __init__(
        self, host: Preloaded, surroundings: Surroundings, folders: list[str], give_up: Callable[[str], None]
    ) -> None:
        super().__init__(host.hidden)
        self._host = host
        self._surroundings = surroundings
        self._folders = tuple(os.path.join(folder, "") for folder in folders)
        self._give_up = give_up
        self._unchecked = [hidden for hidden in host.hidden if hidden.is_early]
        self._made: dict[str, bool] = {}  # and whether the script had changed nothing by then
        self._awaited: dict[str, Callable[[ModuleType], None]] = {}

    def when_loaded(self, name: str, call: Callable[[ModuleType], None]) -> None:
        """Call it before `install`, which may hide the module."""
        if name in sys.modules:
            call(sys.modules[name])
        else:
            self._awaited[name] = call

    def find_spec(self, name: str, path: object, target: object = None) -> Any:
        spec = self._find(name, path, target, sys._getframe(1))
        if name in self._awaited and hasattr(getattr(spec, "loader", None), "path"):
            loader = spec.loader

            def exec_module(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                self._awaited.pop(name, id)(module)

            loader.exec_module = exec_module
        return spec

    def unused(self) -> str | None:
        """A module that was imported early in vain. The script may have gained by what else that did."""
        heads = (hidden.head for hidden in self._host.hidden if hidden.is_early)
        return next((head for head in heads if head not in self.shown), None)

    def made(self) -> list[str]:
        """The installed modules that the script itself asked for, or a function that it called.

        Those that could not be imported early start with "-".
        """
        names = [name for name in self._made if name in sys.modules]
        names = [name for name in names if any(map(self._is_installed, files_of({name})))]
        return [name if self._made[name] else f"-{name}" for name in names]

    def finish(self) -> None:
        self.remove()
        self._host.release()
        del self._surroundings

    def _is_installed(self, file: str) -> bool:
        return not is_standard(file) and (not file.startswith(self._folders) or "-packages/" in file)

    def _is_loading(self, name: str, caller: FrameType) -> None:
        if name.partition(".")[0] in getattr(sys, "stdlib_module_names", ()) or not hasattr(self, "_surroundings"):
            return
        frame: FrameType | None = caller
        while frame is not None and frame.f_globals.get("__name__") != "__main__":
            if frame.f_code.co_name == "<module>" and self._is_installed(frame.f_code.co_filename):
                return
            frame = frame.f_back
        try:
            self._made.setdefault(name, self._surroundings.change() is None)
        except Exception:
            self._made[name] = False  # the script may have broken anything

    def _will_show(self, hidden: HiddenImport) -> None:
        if hidden not in self._unchecked:
            return
        self._unchecked.remove(hidden)
        change = self._surroundings.change(self._host.variables)
        replaced = (name for name, module in hidden.modules.items() if sys.modules.get(name, module) is not module)
        if change := change or next((f"the module {name}" for name in replaced if self._is_foreign(name)), None):
            self._give_up(f"it changes {change} before it imports {hidden.head}")
        for name, value in hidden.variables.items():
            self._surroundings.set_variable(name, value)

    def _is_foreign(self, name: str) -> bool:
        return not any(map(is_standard, files_of({name}))) and name not in sys.builtin_module_names
