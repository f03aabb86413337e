"""Stand-ins that tell when an import uses the real thing."""

from __future__ import annotations

import os
import sys

from .script import SCRIPT_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


class SpyFunction:
    """Stands for a built-in function. A library may keep it for good, so it compares equal to the real one."""

    def __init__(self, function: Callable[..., Any], notice: Callable[[str, tuple[Any, ...]], None]) -> None:
        self.__wrapped__ = function
        self._notice = notice

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._notice(self.__wrapped__.__name__, args)
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return eval, (f"__import__('{self.__wrapped__.__module__}').{self.__wrapped__.__name__}",)


class SpyArgv(list):  # type: ignore[type-arg]
    """Calls `notice` whenever it is read."""

    notice: Callable[[], None]

    def __getitem__(self, index: Any) -> Any:
        self.notice()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Any]:
        self.notice()
        return super().__iter__()

    def __contains__(self, item: object) -> bool:
        self.notice()
        return super().__contains__(item)

    def __len__(self) -> int:
        self.notice()
        return super().__len__()

    def copy(self) -> list[Any]:
        return list(self)


class Loan:
    """A string of its own for whoever asks, whose reference count tells afterwards whether it was kept."""

    def __init__(self, text: str) -> None:
        self.text = os.fsdecode(os.fsencode(text))
        self._holders = sys.getrefcount(self.text)

    def was_kept(self) -> bool:
        return sys.getrefcount(self.text) > self._holders


class SpyPath(list):  # type: ignore[type-arg]
    """Calls `notice` when the script's folder is picked from it.

    Many libraries only search sys.path, which is harmless. So whoever goes through it is only lent that folder.
    """

    def __init__(self, entries: list[str], notice: Callable[[], None]) -> None:
        super().__init__(entries)
        self._notice = notice
        self._loan = Loan(SCRIPT_FOLDER)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.copy()[index]
        item = super().__getitem__(index)
        if item == SCRIPT_FOLDER:
            self._notice()
        return item

    def __iter__(self) -> Iterator[Any]:
        is_import_system = "importlib" in sys._getframe(1).f_code.co_filename
        return super().__iter__() if is_import_system else iter(self.copy())

    def copy(self) -> list[Any]:
        return [self._loan.text if entry == SCRIPT_FOLDER else entry for entry in super().__iter__()]

    def was_copied(self) -> bool:
        self.clear()
        sys.path_importer_cache.pop(SCRIPT_FOLDER, None)
        return self._loan.was_kept()


class SpyFilter:
    """Stands for the message pattern of a warning filter. It matches nothing, and calls `notice` for each warning."""

    def __init__(self, notice: Callable[[], None]) -> None:
        self._notice = notice

    def match(self, text: str) -> None:
        self._notice()


class SpyEnvironment:
    """Notes the variables that are used through os.environ.

    Libraries such as tqdm and numba go through all of them for those with a prefix of their own. Were that to count
    as reading the ones that name each sample's folders, nothing that imports them could be shared. So on such a walk
    those values are only lent.
    """

    FOLDERS = ("TMPDIR", "PWD")

    def __init__(self) -> None:
        self.was_listed = False
        self._names: set[bytes] = set()
        self._last_listed: object = None
        self._loans: list[tuple[str, Loan]] = []

    def methods(self) -> dict[str, Callable[..., Any]]:
        """To put in place of those of the class of os.environ."""
        real = dict(vars(type(os.environ)))

        def walk(environment: object) -> Iterator[Any]:
            self.was_listed = True
            for self._last_listed in real["__iter__"](environment):
                yield self._last_listed

        def noting(method: str) -> Callable[..., Any]:
            def spy(environment: object, name: Any, *value: Any) -> Any:
                if method == "__getitem__" and name is self._last_listed and type(name) is str and name in self.FOLDERS:
                    self._loans.append((name, Loan(real[method](environment, name))))
                    return self._loans[-1][1].text
                if isinstance(name, (str, bytes)):
                    self._names.add(os.fsencode(name))
                return real[method](environment, name, *value)

            return spy

        return {"__iter__": walk, **{name: noting(name) for name in ("__getitem__", "__setitem__", "__delitem__")}}

    def names_read(self) -> set[bytes]:
        return self._names | {os.fsencode(name) for name, loan in self._loans if loan.was_kept()}
