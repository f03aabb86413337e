"""Watches an import for what it learns about its process, and for what it does outside it.

Whatever an import learns is the same for every fork. Some of that can be compared with each sample's own
circumstances (see fit.py). The rest, and any lasting effect, makes the host refuse the import.
"""

from __future__ import annotations

import _warnings
import os
import posix
import sys
import time

from .origins import is_standard, split_at_path_entry
from .refresh import GENERATORS
from .script import SCRIPT_FOLDER
from .spies import SpyArgv, SpyEnvironment, SpyFilter, SpyFunction, SpyPath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any, NoReturn

    from .native import Native
    from .refresh import Refresher

# Functions of os whose result is the process's own.
PERSONAL = {
    "getpid": "its process id",
    "getppid": "its parent's process id",
    "getpgrp": "its process group",
    "urandom": "random bytes",
    "getrandom": "random bytes",
}
# Functions of time whose clocks start anew in a fork.
CPU_CLOCKS = ("process_time", "process_time_ns", "thread_time", "thread_time_ns")
PATH_PROBES = ("stat", "lstat", "access", "readlink")

# Audit events that change something outside the process.
EFFECTS = {
    "os.chdir": "changes the current folder",
    "os.fork": "forks",
    "os.forkpty": "forks",
    "os.kill": "sends a signal",
    "os.system": "runs a command",
    "socket.bind": "uses the network",
    "socket.connect": "uses the network",
    "socket.sendto": "uses the network",
    "sqlite3.connect": "opens a database",
}
FILE_CHANGES = {"os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink"}
FILE_CHANGES |= {"os.truncate", "os.utime"}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

# Programs that libraries run at import only to ask about the machine.
QUERIES = {"uname", "lscpu", "ldconfig", "gcc", "cc", "ld", "objdump", "getconf", "file", "sysctl"}

# Imports that would start MPI, which only a rank can do.
STARTS_MPI = {"mpi4py.MPI"}

# For what the module or package on the right learns at import, refresh.py puts each fork right, or it is not kept.
EXCUSED: set[tuple[str, str]] = {
    ("urandom", "numpy.random"),
    ("urandom", "numpy.random._pickle"),
    ("urandom", "scipy.stats._new_distributions"),  # for examples in docstrings
    ("urandom", "multiprocessing.process"),
    ("getpid", "multiprocessing.process"),
    ("getcwd", "multiprocessing.process"),
    ("getpid", "filelock"),  # to notice forks, which it handles
    ("getpid", "joblib._multiprocessing_helpers"),  # to name a trial semaphore
    ("seed", "joblib._multiprocessing_helpers"),
    ("getpid", "psutil._pslinux"),  # to see which files /proc has
    ("urandom in C", "torch"),  # for its default generator
    ("draw", "jax._src.clusters.k8s_cluster"),  # from a global generator, for the jitter of retries
    ("draw", "rich.style"),  # for ids of links
}


def _warning_filters() -> list[Any]:
    filters: list[Any] = sys.modules.get("warnings", _warnings).filters
    return filters


class Observed:
    def __init__(self) -> None:
        self.variables: set[bytes] = set()
        self.listed_environment = False
        self.modules: set[str] = set()  # top-level names that were looked for, found or not
        self.relative_paths: dict[str, bool] = {}  # and whether each existed
        self.cwd_reader = ""
        self.warning_modules: set[str] = set()  # those of the standard library that warn when they are imported


class ImportWatch:
    """A context manager for one import."""

    def __init__(self, native: Native, refresher: Refresher, refuse: Callable[[str], NoReturn]) -> None:
        self.observed = Observed()
        self.native_hazard: str | None = None  # what C code learnt that a fork must not share
        self._native = native
        self._refresher = refresher
        self._refuse = refuse
        self._active = False
        self._hooked = False
        self._undo: list[tuple[object, str, object, object]] = []
        self._argv = SpyArgv(["sample.py"])
        self._filter = ("default", SpyFilter(self._warned), Warning, None, 0)
        self._argv.notice = lambda: self._learnt("argv", "the command line")

    def __enter__(self) -> None:
        if not self._hooked:
            sys.addaudithook(self._audit)  # cannot be removed, so a host that imports nothing goes without
            self._hooked = True
        for name in (*PERSONAL, *PATH_PROBES, "getcwd", "getcwdb"):
            if hasattr(posix, name):
                self._patch(os, name, SpyFunction(getattr(os, name), self._called))
        for name in CPU_CLOCKS:
            self._patch(time, name, SpyFunction(getattr(time, name), self._called))
        if "random" in sys.modules:
            self._watch_random(sys.modules["random"])
        self._environment = SpyEnvironment()
        for name, spy in self._environment.methods().items():
            self._patch(type(os.environ), name, spy)
        self._native.sr_watch_environment(1)
        self._patch(sys, "argv", self._argv)
        self._path = sys.path
        sys.path = self._spy_path = SpyPath(sys.path, lambda: self._learnt("path", "the script's folder"))
        vars(sys.modules["__main__"])["__getattr__"] = self._main_attribute
        sys.meta_path.insert(0, self)
        _warning_filters().insert(0, self._filter)
        self._active = True

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self._active = False
        self._native.sr_watch_environment(0)
        _warning_filters()[:] = [entry for entry in _warning_filters() if entry is not self._filter]
        notes = self._native.sr_environment_reads().split(b"\n")
        self.observed.variables.update(filter(None, notes), self._environment.names_read())
        self.observed.listed_environment |= self._environment.was_listed
        sys.meta_path.remove(self)
        del vars(sys.modules["__main__"])["__getattr__"]
        self._path[:] = [SCRIPT_FOLDER if entry == SCRIPT_FOLDER else entry for entry in sys.path]
        sys.path = self._path
        if self._spy_path.was_copied():
            self._refuse("it keeps a copy of sys.path")
        if error is None and sys.argv is not self._argv:
            self._refuse("it replaces sys.argv")
        for note in notes:
            if note.startswith(b"="):
                self._called_in_c(*os.fsdecode(note[1:]).split("\t", 1))
        while self._undo:
            owner, name, original, spy = self._undo.pop()
            if getattr(owner, name) is spy:
                setattr(owner, name, original)

    def hand_over(self, argv: list[str]) -> None:
        """For a library that kept sys.argv itself, as a default argument, say."""
        self._argv[:] = argv

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name in STARTS_MPI:
            self._refuse("it initialises MPI")
        if path is None:
            self.observed.modules.add(name)
        return self._with_notice_of_loading(name, path) if name in GENERATORS or ("draw", name) in EXCUSED else None

    def invalidate_caches(self) -> None:
        return None

    def _with_notice_of_loading(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        loader: Any = spec.loader if spec is not None else None
        if loader is None:
            return spec

        def exec_module(module: ModuleType) -> None:
            del loader.exec_module
            is_excused = ("draw", name) in EXCUSED and self._refresher.hazard() is None
            loader.exec_module(module)
            for generator in GENERATORS:
                if generator == name or is_excused:
                    self._refresher.note_generator(generator)
            if name == "random":
                self._watch_random(module)

        loader.exec_module = exec_module
        return spec

    def _watch_random(self, random: ModuleType) -> None:
        seed = random.Random.seed

        def spy(generator: object, a: object = None, version: int = 2) -> None:
            seed(generator, a, version)
            self._refresher.note_seeding(generator, by_chance=a is None and not self._is_excused("seed"))

        self._patch(random.Random, "seed", spy)
        random.__dict__["_urandom"] = posix.urandom
        self._patch(random, "_urandom", os.urandom)

    def _patch(self, owner: object, name: str, spy: object) -> None:
        self._undo.append((owner, name, getattr(owner, name), spy))
        setattr(owner, name, spy)

    def _main_attribute(self, name: str) -> NoReturn:
        if name == "__file__":
            self._learnt("main", "the script's path")
        raise AttributeError(f"module '__main__' has no attribute '{name}'")

    def _importing_frame(self) -> FrameType | None:
        frame: FrameType | None = sys._getframe()
        while frame is not None and not (frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__")):
            frame = frame.f_back
        return frame

    def _importer(self) -> str:
        frame = self._importing_frame()
        return str(frame.f_globals.get("__name__")) if frame is not None else "the import"

    def _is_excused(self, how: str) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_name != "<module>":
            # It asks every module for its path, but only to fill a cache that it brings up to date by itself.
            if frame.f_code.co_name == "getmodule" and frame.f_globals.get("__name__") == "inspect":
                return True
            frame = frame.f_back
        importer = self._importer()
        return (how, importer) in EXCUSED or (how, importer.partition(".")[0]) in EXCUSED

    def _learnt(self, how: str, what: str) -> None:
        if self._active and not self._is_excused(how):
            self._refuse(f"{self._importer()} asks for {what}")

    def _called(self, name: str, args: tuple[Any, ...]) -> None:
        if not self._active:
            return
        if name in PERSONAL:
            self._learnt(name, PERSONAL[name])
        elif name in CPU_CLOCKS:
            self._learnt(name, "its processor time")
        elif name in PATH_PROBES and args:
            self._looked_at(args[0])
        elif name.startswith("getcwd") and not self._is_excused("getcwd"):
            self.observed.cwd_reader = self._importer()

    def _called_in_c(self, name: str, library: str = "") -> None:
        if is_standard(library):
            return
        if name == "getcwd":
            self.observed.cwd_reader = os.path.basename(library)
        elif name in PERSONAL:
            package = (split_at_path_entry(library) or ("", ""))[1].partition("/")[0]
            if (f"{name} in C", package) not in EXCUSED:
                self.native_hazard = f"{os.path.basename(library)} asks for {PERSONAL[name]}"

    def _warned(self) -> None:
        frame = self._importing_frame()
        if self._active and frame is not None and is_standard(frame.f_code.co_filename):
            self.observed.warning_modules.add(str(frame.f_globals.get("__name__")).partition(".")[0])

    def _looked_at(self, path: Any) -> None:
        if isinstance(path, int):
            return
        name = os.fsdecode(path) if path is not None else "."
        if not os.path.isabs(name):
            self.observed.relative_paths.setdefault(name, posix.access(name, os.F_OK))

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._active:
            return
        if event == "open" and not args[2] & WRITING or event in ("os.listdir", "os.scandir"):
            self._looked_at(args[0])
        elif event == "open" or event in FILE_CHANGES:
            self._changed_file(event, args[0])
        elif event in ("subprocess.Popen", "os.posix_spawn"):
            words = os.fsdecode(args[1][2] if list(args[1][1:2]) == ["-c"] else args[0]).split()
            if os.path.basename(words[0]) not in QUERIES:
                self._refuse(f"{self._importer()} runs {words[0]}")
        elif event in EFFECTS and not self._is_excused(event):
            self._refuse(f"{self._importer()} {EFFECTS[event]}")

    def _changed_file(self, event: str, path: Any) -> None:
        if isinstance(path, int):
            return
        name = os.fsdecode(path)
        is_bytecode = "__pycache__" in name or name.startswith(sys.pycache_prefix or "\0")
        if is_bytecode or name == os.devnull or (event == "os.mkdir" and os.path.isabs(name) and os.path.isdir(name)):
            return
        self._refuse(f"{self._importer()} writes to {name}")
