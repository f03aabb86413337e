"""Keeps what an import prints and warns, so that each fork can give the same where its script makes that import."""

from __future__ import annotations

import os
import sys

from .script import flush_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .native import Native

STREAMS = {1: "stdout", 2: "stderr"}
PIPE_SIZE = 65536
# The file of the frames that stand for the script in a host.
SCRIPT_NAME = "<script>"


class Output:
    """Of one import."""

    def __init__(self) -> None:
        self.written: dict[int, bytes] = {}
        self.buffered: dict[int, bytes] = {}  # by Python, which a fork must not flush any sooner
        self.warnings: list[tuple[str, type[Warning]]] = []  # those that point at the importer
        self.problem: str | None = None  # why a fork cannot give it

    def __bool__(self) -> bool:
        return bool(self.written or self.buffered or self.warnings)

    def print(self) -> None:
        for fd, name in STREAMS.items():
            stream = getattr(sys, f"__{name}__")
            if fd in self.written:
                stream.flush()
                os.write(fd, self.written[fd])
            if fd in self.buffered:
                stream.write(self.buffered[fd].decode(stream.encoding, "replace"))


class Capture:
    """Puts pipes in place of stdout and stderr."""

    def __init__(self, native: Native) -> None:
        self._native = native
        self._pipes = {}
        for fd in STREAMS:
            self._pipes[fd], writing = os.pipe2(os.O_NONBLOCK)
            os.dup2(writing, fd)
            os.close(writing)

    def close(self) -> None:
        for pipe in self._pipes.values():
            os.close(pipe)

    def take(self) -> Output:
        output = Output()
        output.written = self._read()
        flush_streams()
        output.buffered = self._read()
        self._native.sr_flush_c_streams()
        text = b"".join((*output.written.values(), *output.buffered.values()))
        if self._read():
            output.problem = "it leaves text in a buffer of the C library"
        elif len(text) > PIPE_SIZE // 2:
            output.problem = "it prints a great deal"
        elif os.fsencode(SCRIPT_NAME) in text or os.fsencode(os.path.dirname(__file__)) in text:
            output.problem = "it prints where it was imported from"
        elif text and (sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__):
            output.problem = "it prints and replaces a stream"
        return output

    def _read(self) -> dict[int, bytes]:
        return {fd: data for fd, pipe in self._pipes.items() if (data := read_available(pipe))}


def read_available(pipe: int) -> bytes:
    try:
        return os.read(pipe, PIPE_SIZE)
    except BlockingIOError:
        return b""
