"""Where a module comes from: the standard library, a package index, or the project under test."""

from __future__ import annotations

import os
import sys

STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"

_released: dict[str, bool] = {}


def is_standard(file: str) -> bool:
    # Compiled modules may be under another prefix, and some systems put site-packages inside the standard library.
    return (file.startswith(STANDARD_LIBRARY) or "/lib-dynload" in file) and "-packages" not in file


def files_of(modules: set[str]) -> set[str]:
    # Through the dictionary, since a lazy module would take an attribute look-up as its cue to load.
    loaded = (sys.modules[name] for name in modules)
    files = (object.__getattribute__(m, "__dict__").get("__file__") for m in loaded if issubclass(type(m), type(sys)))
    return {file for file in files if isinstance(file, str) and os.path.isabs(file)}


def package_folders() -> list[str]:
    entries = (entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry))
    return [entry for entry in entries if not is_standard(entry + "/") and os.path.isdir(entry)]


def split_at_path_entry(file: str) -> tuple[str, str] | None:
    """The entry of sys.path that holds the file, and the rest of its path."""
    file = os.path.normpath(file)
    entries = [entry for entry in sys.path if isinstance(entry, str) and file.startswith(entry + "/")]
    if not entries:
        return None
    entry = max(entries, key=len)
    return entry, file[len(entry) + 1 :]


def is_released(file: str) -> bool:
    """Whether the file came with Python, or with a package that was installed from an index and not from a folder."""
    if is_standard(file):
        return True
    place = split_at_path_entry(file)
    if place is None:
        return False
    folder, top = place[0], place[1].partition("/")[0]
    key = os.path.join(folder, top)
    if key not in _released:
        try:
            _released[key] = _is_from_index(folder, top)
        except OSError:
            _released[key] = False
    return _released[key]


def _is_from_index(folder: str, top: str) -> bool:
    # A source tree with an editable install has an .egg-info too, but it is no site-packages.
    endings = (".dist-info", ".egg-info") if folder.endswith("-packages") else (".dist-info",)
    name = top.partition(".")[0]
    records = [os.path.join(folder, entry) for entry in os.listdir(folder) if entry.endswith(endings)]
    owners = [record for record in records if os.path.basename(record).lower().startswith(name.lower() + "-")]
    owners = owners or [record for record in records if _lists(record, top, name)]
    return bool(owners) and not any(map(_was_built_here, owners))


def _lists(record: str, top: str, name: str) -> bool:
    if os.fsencode(name) in _read(record, "top_level.txt").split():
        return True
    files = b"\n" + _read(record, "RECORD")
    return any(b"\n" + os.fsencode(top + ending) in files for ending in "/,")


def _was_built_here(record: str) -> bool:
    # conda's packages keep the note of the folder that they were built in.
    return bool(_read(record, "direct_url.json")) and _read(record, "INSTALLER").strip() != b"conda"


def _read(record: str, name: str) -> bytes:
    try:
        with open(os.path.join(record, name), "rb") as file:
            return file.read()
    except OSError:
        return b""
