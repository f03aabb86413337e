"""Looks at the process after an import, for state that a fork would lose or that forks would share."""

from __future__ import annotations

import _signal
import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .native import Native

# Threads whose owner starts them again in a fork, though it leaves them running in the parent.
SELF_RESTARTING_THREADS = {"jemalloc_bg_thd"}
# A thread that was cancelled or joined stays listed for a moment.
PATIENCE = 0.2


class Baseline:
    def __init__(self, native: Native) -> None:
        self._native = native
        # Any file will do as standard input: its position tells whether an import has read from it.
        bait = os.open(__file__, os.O_RDONLY)
        os.dup2(bait, 0)
        os.close(bait)
        self._descriptors = _descriptors()
        self._shared_memory = _shared_memory()
        self._cwd = os.getcwd()

    def hazard(self) -> str | None:
        runtime = self._native.sr_started_runtime().decode()
        if runtime:
            return f"it initialises {runtime}"
        if _read(f"/proc/self/task/{os.getpid()}/children").strip():
            return "it leaves a child process"
        for fd, target in _descriptors().items() ^ self._descriptors.items():
            return f"it leaves {target} open as descriptor {fd}, or closes it"
        if os.lseek(0, 0, os.SEEK_CUR) != 0:
            return "it reads standard input"
        if _shared_memory() - self._shared_memory:
            return "it maps memory that forks would share"
        if os.getcwd() != self._cwd:
            return "it changes the current folder"
        if any(_signal.getitimer(timer)[0] for timer in range(3)) or _read("/proc/self/timers"):
            return "it sets a timer"
        if sys.gettrace() or sys.getprofile():
            return "it traces the interpreter"
        if _signal.getsignal(_signal.SIGCHLD) != _signal.SIG_DFL:
            return "it handles SIGCHLD"
        return "it leaves a thread running" if _has_lasting_threads() else None


def private_memory() -> int:
    lines = _read("/proc/self/smaps_rollup").splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("Private_Dirty:"))


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _descriptors() -> dict[str, str]:
    targets = {}
    for fd in os.listdir("/proc/self/fd"):
        try:
            targets[fd] = os.readlink(f"/proc/self/fd/{fd}")
        except FileNotFoundError:
            continue  # the one that did the listing
    return targets


def _shared_memory() -> set[str]:
    return {line for line in _read("/proc/self/maps").splitlines() if " rw-s " in line or " rwxs " in line}


def _other_threads() -> list[str]:
    names = (_read(f"/proc/self/task/{tid}/comm") for tid in os.listdir("/proc/self/task") if int(tid) != os.getpid())
    return [name for name in names if name and name.strip() not in SELF_RESTARTING_THREADS]


def _has_lasting_threads() -> bool:
    deadline = time.monotonic() + PATIENCE
    while _thread._count() > 0:
        if time.monotonic() > deadline:
            return True
        time.sleep(0.001)
    if not _other_threads():
        return False
    # A library that is ready for forks, as OpenBLAS is, stops its threads at one and starts them again when needed.
    pid = os.fork()
    if pid == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    deadline = time.monotonic() + PATIENCE
    while _other_threads() and time.monotonic() < deadline:
        time.sleep(0.001)
    return bool(_other_threads())
