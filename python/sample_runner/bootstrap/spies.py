"""Stand-ins that tell when an import uses the real thing."""

from __future__ import annotations

import os
import sys

from .script import SCRIPT_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any


class SpyFunction:
    """Stands for a built-in function. A library may keep it for good, so it compares equal to the real one."""

    def __init__(self, function: Callable[..., Any], notice: Callable[[str, tuple[Any, ...], Any], None]) -> None:
        self.__wrapped__ = function
        self._notice = notice

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = None
        try:
            result = self.__wrapped__(*args, **kwargs)
        finally:
            self._notice(self.__wrapped__.__name__, args, result)
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return eval, (f"__import__('{self.__wrapped__.__module__}').{self.__wrapped__.__name__}",)


class SpyArgv(list):  # type: ignore[type-arg]
    """A command line without arguments. It tells `notice` each question that it is asked, and its answer."""

    def __init__(self, notice: Callable[[Callable[[list[str]], object], object], None]) -> None:
        super().__init__([SCRIPT_FOLDER + "/sample.py"])
        self._notice = notice

    def _answer(self, question: Callable[[list[str]], Any]) -> Any:
        words = super().copy()
        try:
            answer = question(words)
        except IndexError:
            self._notice(len, len(words))
            raise
        self._notice(question, question(words))  # a second one, since the asker may change its own
        return answer

    def __getitem__(self, index: Any) -> Any:
        return self._answer(lambda words: words[index])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy())

    def __contains__(self, item: object) -> bool:
        return bool(self._answer(lambda words: item in words))

    def __len__(self) -> int:
        return int(self._answer(len))

    def copy(self) -> list[Any]:
        return list(self._answer(list))


class Loan:
    """A string of its own for whoever asks, whose reference count tells afterwards whether it was kept."""

    def __init__(self, text: str) -> None:
        self.text = os.fsdecode(os.fsencode(text))
        self._holders = sys.getrefcount(self.text)

    def was_kept(self) -> bool:
        return sys.getrefcount(self.text) > self._holders


class SpyPath(list):  # type: ignore[type-arg]
    """Calls `notice` with the frame that picks the script's folder from it.

    Many libraries only search sys.path, which is harmless. So whoever goes through it is only lent that folder.
    """

    def __init__(self, entries: list[str], notice: Callable[[FrameType], None]) -> None:
        super().__init__(entries)
        self._notice = notice
        self._loan = Loan(SCRIPT_FOLDER)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.copy()[index]
        item = super().__getitem__(index)
        if item != SCRIPT_FOLDER:
            return item
        self._notice(sys._getframe(1))
        return self._loan.text

    def __iter__(self) -> Iterator[Any]:
        is_import_system = "importlib" in sys._getframe(1).f_code.co_filename
        return super().__iter__() if is_import_system else iter(self.copy())

    def copy(self) -> list[Any]:
        return [self._loan.text if entry == SCRIPT_FOLDER else entry for entry in super().__iter__()]

    def was_copied(self) -> bool:
        self.clear()
        sys.path_importer_cache.pop(SCRIPT_FOLDER, None)
        return self._loan.was_kept()


def spy_filter(notice: Callable[[str, type[Warning], str], bool]) -> tuple[Any, ...]:
    """A warning filter that tells `notice` each warning's text, category and module, and ignores it if told to."""

    class Pattern:
        seen = ""

        def match(self, text: str) -> bool:
            self.seen = text
            return True

    message, module = Pattern(), Pattern()

    class Asking(type):
        def __subclasscheck__(cls, category: Any) -> bool:
            return notice(message.seen, category, module.seen)

    return "ignore", message, Asking("Category", (Warning,), {}), module, 0


class SpyEnvironment:
    """Notes the variables that are used through os.environ.

    Libraries such as tqdm and numba go through all of them for those with a prefix of their own. Were that to count
    as reading PWD, they could not be shared between folders. So on such a walk its value is only lent.
    """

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
                if method == "__getitem__" and name is self._last_listed and type(name) is str and name == "PWD":
                    self._loans.append((name, Loan(real[method](environment, name))))
                    return self._loans[-1][1].text
                if isinstance(name, (str, bytes)):
                    self._names.add(os.fsencode(name))
                return real[method](environment, name, *value)

            return spy

        return {"__iter__": walk, **{name: noting(name) for name in ("__getitem__", "__setitem__", "__delitem__")}}

    def names_read(self) -> set[bytes]:
        return self._names | {os.fsencode(name) for name, loan in self._loans if loan.was_kept()}
