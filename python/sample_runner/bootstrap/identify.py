"""Prints what the runner must know about this interpreter, as NAME=value fields that end in NUL.

Any Python 3 has to get through this file, so that one which is too old can be told so.
"""

import os
import sys


def identity() -> str:
    """Equal only for the same installation. Two builds of one version must not share a standard library."""
    return " ".join(sys.version.split()) + " in " + os.path.realpath(sys.base_prefix)


def standard_modules() -> "list[str]":
    names = getattr(sys, "stdlib_module_names", None)
    if names is not None:
        return list(names)
    library = os.path.dirname(os.__file__)
    folders = [library, os.path.join(library, "lib-dynload")]
    files = [name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder)]
    return list(sys.builtin_module_names) + [name.partition(".")[0] for name in files]


def started_with(part: str) -> "list[str]":
    with open("/proc/self/" + part, "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]


def main() -> None:
    if sys.argv[1:] == ["identity"]:
        print(identity())
        return
    fields = ["executable=" + sys.executable, "identity=" + identity()]
    fields.append("version=" + ".".join(map(str, sys.version_info[:3])))
    fields.append("standard=" + " ".join(standard_modules()))
    fields += ["path=" + entry for entry in sys.path[1:]]
    fields += ["option=" + word for word in started_with("cmdline")[1:-1]]
    fields += ["env=" + entry for entry in started_with("environ")]
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\0" + b"".join(os.fsencode(field) + b"\0" for field in fields))


if __name__ == "__main__":
    main()
