"""Moves what imports did with the host's TMPDIR to each sample's own.

A library may keep a path below TMPDIR anywhere: in a global, a cached result, the arguments of an exit handler, or C.
The runner gives all temporary folders one parent and unique names of one length. So a fork can overwrite the host's
name with its own wherever that stands in memory, much as conda relocates a binary.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .native import Native


class TempFolder:
    def __init__(self, native: Native) -> None:
        self._native = native
        self._path = os.environb.get(b"TMPDIR", b"")
        self._is_known = False
        self._has_files = False

    def note_use(self, has_files: bool) -> None:
        """Call it when a host has made its last import, if any has learnt the folder."""
        self._is_known = True
        self._has_files = has_files
        self._native.sr_find_text(os.path.basename(self._path))

    def can_move_to(self, path: bytes) -> bool:
        return len(path) == len(self._path) and os.path.dirname(path) == os.path.dirname(self._path)

    def move_to(self, path: bytes) -> None:
        if not self._is_known or path == self._path:
            return
        if self._has_files:
            _copy(self._path, path)
        self._native.sr_replace_text(os.path.basename(path))


def _copy(source: bytes, target: bytes) -> None:
    """Importing shutil here would change what the script finds imported."""
    for entry in list(os.scandir(source)):
        copy = os.path.join(target, entry.name)
        try:
            if entry.is_symlink():
                os.symlink(os.readlink(entry).replace(source, target), copy)
            elif entry.is_dir():
                os.makedirs(copy, entry.stat().st_mode, exist_ok=True)
                _copy(entry.path, copy)
            elif entry.is_file():
                with open(entry, "rb") as reading, open(copy, "xb") as writing:
                    writing.write(reading.read())
                os.chmod(copy, entry.stat().st_mode)
        except (FileExistsError, FileNotFoundError):
            continue  # another rank has copied it, or another host has removed it
