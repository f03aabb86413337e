"""Spares a sample's exit the dismantling of the preloaded modules, which can cost more than the sample itself.

The interpreter still shuts down in full: it joins threads, runs exit handlers, releases the script's objects and the
modules that the script imported, and flushes. It only no longer finds the preloaded modules that are written in Python.
That is done only when nothing could come of dismantling them:

- every one of them is released code, so the project under test is always dismantled, with whatever its destructors do;
- no object anywhere has a finaliser written in Python;
- a trial fork has dismantled them all, and exited with 0 in silence.
"""

from __future__ import annotations

import _thread
import _weakref
import atexit
import gc
import os
import sys

from .origins import files_of, is_released

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

GeneratorType = type(_ for _ in ())
FunctionType = type(lambda: None)


class Teardown:
    def __init__(self) -> None:
        self._preloaded: set[str] = set()
        self._spared: set[str] = set()
        self._rehearsed = 0
        self._armed = False
        # A handler from before this one would run after it, and might need the modules.
        self._possible = atexit._ncallbacks() == 0
        # In a cycle that is frozen before any fork, so nothing in it is ever released.
        self._kept: list[object] = []
        self._kept.append(self._kept)
        atexit.register(self._at_exit)

    def note_preloaded(self, names: set[str]) -> None:
        self._preloaded |= names - {"__mp_main__"}
        self._spared |= {
            name for name in names - {"__mp_main__"} if not any(f.endswith(".so") for f in files_of({name}))
        }
        self._possible = self._possible and all(map(is_released, files_of(names)))
        kinds = set(map(type, gc.get_objects()))
        if any(isinstance(_finaliser(kind), FunctionType) or _is_counted_at_exit(kind) for kind in kinds):
            self._possible = False

    def rehearse(self, release: Callable[[], None]) -> None:
        """Has a fork shut down in full, unless that has been done for these modules. There it raises SystemExit."""
        if not self._possible or self._rehearsed == len(self._preloaded):
            return
        self._rehearsed = len(self._preloaded)
        reading, writing = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.dup2(writing, 1)
            os.dup2(writing, 2)
            atexit._clear()  # each sample runs the handlers, and they may act outside the process
            if "weakref" in sys.modules:
                # As its handler would. Otherwise the dismantling calls what weakref.finalize has registered.
                sys.modules["weakref"].finalize._shutdown = True
            release()
            gc.unfreeze()
            raise SystemExit
        os.close(writing)
        has_printed = bool(os.read(reading, 1))
        os.close(reading)
        self._possible = os.waitpid(pid, 0)[1] == 0 and not has_printed

    def arm(self) -> None:
        self._armed = True

    def _at_exit(self) -> None:
        if not self._armed:
            return
        if not self._possible or _thread._count() > 0 or self._loaded_own_extension() or _sample_has_finalisers():
            gc.unfreeze()
            self._kept.clear()
            return
        # The sample's own modules are kept too. Shutdown empties any that outlive it, whoever else refers to them.
        self._kept += sys.modules.values()
        for name in self._spared:
            sys.modules.pop(name, None)

    def _loaded_own_extension(self) -> bool:
        files = files_of(sys.modules.keys() - self._preloaded)
        return any(file.endswith(".so") and not is_released(file) for file in files)


def _finaliser(kind: type) -> object:
    return next((vars(base)["__del__"] for base in type.mro(kind) if "__del__" in vars(base)), None)


def _is_counted_at_exit(kind: type) -> bool:
    """nanobind reports each of its functions and classes that outlives the interpreter as a leak."""
    return type.__repr__(kind).startswith("<class 'nanobind.")


def _sample_has_finalisers() -> bool:
    objects = gc.get_objects()  # all but the frozen
    kinds = set(map(type, objects))
    if any(map(_is_counted_at_exit, kinds)):
        return True
    kinds = {kind for kind in kinds if kind is _weakref.ref or _finaliser(kind) is not None}
    return any(_acts_when_released(item) for item in objects if type(item) in kinds)


def _acts_when_released(item: Any) -> bool:
    kind = type(item)
    if kind is _weakref.ref:
        return getattr(item.__callback__, "__module__", None) == "__main__"
    if kind is GeneratorType:
        return item.gi_frame is not None
    if kind.__module__ == "_io":
        try:
            return kind.__name__ not in ("BytesIO", "StringIO") and not item.closed
        except ValueError:
            return False  # detached from its file
    return True
