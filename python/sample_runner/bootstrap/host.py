"""A warm host: an interpreter that imports once and then forks for each sample.

From the runner, on the control channel:
    import STEP...    once, first: take these steps (see steps.py)
    host              with a channel: fork another host, which carries on from this one's imports
    keeper            with a channel: fork a keeper (runner/keeper/protocol.hpp) whose programs are its own forks
To the runner:
    hello PID         first, from a host or a keeper
    imported          after each step
    refused WHY       the current step cannot be shared; the host exits
    ready BYTES EXACT EARLY FILE...
                      its private memory; 1 if its forks need no safeguard; 1 if it has made early imports; and the
                      files of the modules and libraries that it has loaded
"""

from __future__ import annotations

import fcntl
import gc
import os
import sys
import time

from . import hazards, native
from .channel import Channel
from .fit import Fit, Start
from .origins import files_of
from .output import Capture, read_available
from .refresh import Refresher
from .script import flush_streams, loaded
from .steps import Steps
from .teardown import Teardown
from .temp_folder import TempFolder
from .watch import ImportWatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from .import_hook import Preloaded

CONTROL_FD = 3
OWN_OUTPUT_FD = 4
NEVER = 2**30


class Host:
    def __init__(self, embedded: native.Native | None) -> None:
        self._native = embedded or native.load_preloaded()
        self._channel = Channel(CONTROL_FD)
        self._refresher = Refresher()
        self._watch = ImportWatch(self._native, self._refresher, self._refuse)
        self._temp_folder = TempFolder(self._native)
        self._fit = Fit(self._watch.observed, self._temp_folder)
        self._teardown = Teardown()

    def serve(self) -> tuple[Preloaded, list[str]]:
        """Returns only in a sample's process, with the arguments that a cold start would have had."""
        self._steps = Steps(self._watch, self._refresher, self._refuse)
        flush_streams()
        self._native.sr_flush_c_streams()
        if read_available(OWN_OUTPUT_FD):
            self._refuse("it prints or warns")
        os.close(OWN_OUTPUT_FD)
        self._warm_up()
        while True:
            words, fds = self._channel.receive()
            if not words:
                os._exit(0)
            _reap()
            if words[0] == b"keeper":
                self._teardown.rehearse(self._steps.preloaded.release)
            if os.fork() != 0:
                os.close(fds[0])
                continue
            self._channel.close()
            self._channel = Channel(fds[0])
            if words[0] == b"keeper":
                return self._steps.preloaded, self._keep()
            self._refresher.note_generator("random")  # the fork has reseeded it
            self._warm_up()

    def _refuse(self, why: str) -> NoReturn:
        try:
            self._channel.send("refused", why)
        finally:
            os._exit(0)

    def _warm_up(self) -> None:
        self._channel.send("hello", os.getpid())
        steps = [os.fsdecode(word) for word in self._channel.receive()[0][1:]]
        known = set(sys.modules)
        capture = Capture(self._native)
        before = hazards.Baseline(self._native)
        # All that the imports allocate is about to be frozen, so collecting on the way would be wasted.
        threshold = gc.get_threshold()[0]
        gc.set_threshold(NEVER)
        if hazard := before.hazard():
            self._refuse(hazard)
        for step in steps:
            self._steps.take(step, before, capture)
            self._channel.send("imported")
        if gc.get_threshold()[0] == NEVER:
            gc.set_threshold(threshold)
        self._steps.finish()
        self._teardown.note_preloaded(set(sys.modules) - known)
        files = files_of(set(sys.modules) - known).union(*map(str.splitlines, loaded.groups()))
        capture.close()
        observed = self._watch.observed
        knows_temp_folder = bool(observed.variables & {b"TMPDIR", b"*"})
        if knows_temp_folder:
            self._temp_folder.note_use(observed.has_temp_files)
        gc.freeze()  # a collection in a fork would otherwise copy every page that holds an object
        is_early = self._steps.has_early_imports()
        is_exact = not (observed.is_personal or knows_temp_folder or is_early or self._steps.preloaded.statements)
        sizes = hazards.private_memory(), int(is_exact), int(is_early)
        self._channel.send("ready", *sizes, *filter(os.path.exists, files))

    def _keep(self) -> list[str]:
        self._native.sr_become_subreaper()
        self._channel.send("hello", os.getpid())
        while True:
            words, fds = self._channel.receive()
            if not words or words[0] != b"start":
                os._exit(0)
            start = Start(words, fds)
            if self._enter(start):
                pid = os.fork()
                if pid == 0:
                    self._become_sample(start)
                    return start.argv
                self._channel.send("started", pid)
            else:
                pid = 0
            for fd in fds:
                os.close(fd)
            if pid:
                self._wait_for(pid)

    def _enter(self, start: Start) -> bool:
        try:
            os.chdir(start.cwd)
        except OSError as error:
            self._channel.send("failed", error.errno, "chdir")
            return False
        misfit = self._fit.misfit(start)
        if misfit:
            self._channel.send("declined", *misfit)
        return not misfit

    def _wait_for(self, program: int) -> None:
        pid = status = 0
        while pid != program:
            pid, status = os.wait()
        ended = time.monotonic_ns()
        others = _reap()
        self._channel.send("exited", status, ended, int(others))
        if others:
            _reap(wait=True)
            self._channel.send("idle")

    def _become_sample(self, start: Start) -> None:
        self._native.sr_die_with_parent()
        self._native.sr_join_new_group()
        self._channel.close()
        above = max(start.targets) + 1
        moved = [fcntl.fcntl(fd, fcntl.F_DUPFD, above) for fd in start.fds]
        for fd in start.fds:
            os.close(fd)
        for fd, target in zip(moved, start.targets):
            os.dup2(fd, target)
            os.close(fd)
        self._fit.apply_environment(start)
        self._temp_folder.move_to(start.environment.get(b"TMPDIR", b""))
        self._native.sr_identify_rank(os.fsencode(f"{start.order.token} {start.order.socket}"))
        self._watch.hand_over(start.order.argv)
        self._refresher.refresh()
        self._teardown.arm()


def _reap(wait: bool = False) -> bool:
    """Whether any child is left."""
    try:
        while os.waitpid(-1, 0 if wait else os.WNOHANG)[0] != 0:
            continue
    except ChildProcessError:
        return False
    return True
