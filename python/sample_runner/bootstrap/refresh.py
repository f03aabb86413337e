"""Makes new, in each fork, what well-known modules set up afresh in every process."""

from __future__ import annotations

import _thread
import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Generator:
    """A module's global random generator."""

    def __init__(
        self, state: Callable[[Any], object], origin: Callable[[Any], object], reseed: Callable[[Any], object]
    ) -> None:
        self.state = state
        self.origin = origin  # changes when it is seeded, and not when it is drawn from
        self.reseed = reseed


GENERATORS = {
    # It reseeds itself after a fork, and watch.py hears of a seeding.
    "random": Generator(lambda module: module.getstate(), lambda module: None, lambda module: None),
    "numpy.random": Generator(
        lambda module: repr(module.get_state()[2:]) + module.get_state()[1].tobytes().hex(),
        lambda module: module.mtrand._rand._bit_generator._seed_seq,
        lambda module: module.seed(),
    ),
    "torch": Generator(
        lambda module: module.default_generator.get_state().tolist(),
        lambda module: module.default_generator.initial_seed(),
        lambda module: module.default_generator.seed(),
    ),
}

# What these modules learn about their process is put right below, so it calls for no safeguard.
REPAIRED = {"numpy.random", "torch", "multiprocessing.process"}


def _logging(module: Any) -> None:
    module._startTime = time.time_ns() if isinstance(module._startTime, int) else time.time()


def _multiprocessing(module: Any) -> None:
    module.ORIGINAL_DIR = os.getcwd()
    module.current_process().authkey = os.urandom(32)


def _threading(module: Any) -> None:
    module.main_thread()._native_id = _thread.get_native_id()


PROCESS_STATE = {"logging": _logging, "multiprocessing.process": _multiprocessing, "threading": _threading}


class Refresher:
    def __init__(self) -> None:
        self._fresh: dict[str, tuple[object, object]] = {}
        self._seeded: set[str] = set()
        self._unseeded: dict[int, Any] = {}
        self._entropy: set[int] = set()
        self._bit_generators: list[Any] = []
        for name in GENERATORS:
            self.note_generator(name)

    def note_generator(self, name: str) -> None:
        """Remembers the state of a global generator that nobody has used yet."""
        if name in sys.modules:
            generator, module = GENERATORS[name], sys.modules[name]
            self._fresh[name] = generator.state(module), generator.origin(module)

    def note_seeding(self, generator: Any, by_chance: bool) -> None:
        """For a `random.Random`."""
        self._unseeded.pop(id(generator), None)
        if generator is vars(sys.modules["random"]).get("_inst"):
            (self._seeded.discard if by_chance else self._seeded.add)("random")
        elif by_chance:
            self._unseeded[id(generator)] = generator

    def note_entropy(self, data: bytes) -> None:
        self._entropy.add(int.from_bytes(data, "big"))

    def find_generators(self) -> None:
        """Those of numpy that a library made for itself, and did not seed."""
        kind = getattr(sys.modules.get("numpy.random"), "BitGenerator", None)
        if kind is not None and self._entropy:
            found: list[Any] = [item for item in gc.get_objects() if issubclass(type(item), kind)]
            seeds = ((item, getattr(item._seed_seq, "entropy", None)) for item in found)
            self._bit_generators += [item for item, seed in seeds if isinstance(seed, int) and seed in self._entropy]
        self._entropy.clear()

    def used_generators(self) -> list[str]:
        return [name for name, fresh in self._fresh.items() if GENERATORS[name].state(sys.modules[name]) != fresh[0]]

    def hazard(self) -> str | None:
        for name in self.used_generators():
            if name in self._seeded or GENERATORS[name].origin(sys.modules[name]) != self._fresh[name][1]:
                return f"it seeds the generator of {name}"
        return None

    def refresh(self) -> None:
        for name in self._fresh:
            GENERATORS[name].reseed(sys.modules[name])
        for generator in self._unseeded.values():
            generator.seed()
        for generator in self._bit_generators:
            generator.state = type(generator)().state
        for name, renew in PROCESS_STATE.items():
            if name in sys.modules:
                renew(sys.modules[name])
