"""Answers the runner's questions about this interpreter.

A question is "module NAME[VERSIONS]", "version NAME", "distribution REQUIREMENT", "python VERSIONS" or "mpi4py".
Its answer is a line of tab-separated words: "yes [DETAIL]", "absent NAME", "no REASON REMEDY" or "error WHY".
"""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    Answer = tuple[str, ...]


def answer(questions: list[str]) -> NoReturn:
    handlers: dict[str, Callable[[str], Answer]] = {
        "module": _module,
        "version": _version,
        "distribution": _distribution,
        "python": _python,
        "mpi4py": _mpi4py,
    }
    for question in questions:
        kind, _, subject = question.partition(" ")
        try:
            words = handlers[kind](subject)
        except Exception as error:
            words = ("error", f"{type(error).__name__}: {error}")
        line = "\t".join(["\nsample-runner-answer", *(" ".join(word.split()) for word in words)])
        os.write(1, line.encode(errors="backslashreplace") + b"\n")
    os._exit(0)


def _packaging(part: str) -> Any:
    """A module of the `packaging` library. The build copies it here, since the user's interpreter may lack it."""
    return importlib.import_module(f"{__package__}._packaging.{part}")


def _compare(name: str, found: str, wanted: str) -> Answer:
    if _packaging("specifiers").SpecifierSet(wanted).contains(found, prereleases=True):
        return ("yes",)
    return ("no", f"needs {name}{wanted}, found {found}", f"install {name}{wanted}")


def _python(wanted: str) -> Answer:
    return _compare("Python", ".".join(map(str, sys.version_info[:3])), wanted)


def _module(requirement: str) -> Answer:
    from importlib.util import find_spec

    cut = min((requirement.index(sign) for sign in "<>=!~" if sign in requirement), default=len(requirement))
    name, wanted = requirement[:cut].strip(), requirement[cut:].strip()
    try:
        if find_spec(name) is None:
            return ("absent", name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}.") and error.name != name:
            raise
        return ("absent", name)
    return _compare(name, _version_of(name), wanted) if wanted else ("yes",)


def _version(name: str) -> Answer:
    found = _module(name)
    return ("yes", _version_of(name)) if found[0] == "yes" else found


def _version_of(module: str) -> str:
    """From a distribution's metadata if one is named after the module, which spares importing it."""
    from importlib import metadata

    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:
        by_module: dict[str, list[str]] = getattr(metadata, "packages_distributions", dict)()  # from Python 3.10
    providers = by_module.get(module, [])
    if len(set(providers)) == 1:
        return metadata.version(providers[0])
    version = getattr(importlib.import_module(module), "__version__", None)
    if version is None:
        raise RuntimeError(f"{module} does not say which version it is")
    return str(version)


def _distribution(text: str, extra: str = "", seen: frozenset[str] = frozenset()) -> Answer:
    from importlib import metadata

    requirement = _packaging("requirements").Requirement(text)
    if text in seen or (requirement.marker and not requirement.marker.evaluate({"extra": extra})):
        return ("yes",)
    try:
        distribution = metadata.distribution(requirement.name)
    except metadata.PackageNotFoundError:
        return ("absent", requirement.name)
    answers = [_compare(requirement.name, distribution.version, str(requirement.specifier))]
    for name in sorted(requirement.extras):
        answers += [_distribution(more, name, seen | {text}) for more in distribution.requires or () if "extra" in more]
    return next((words for words in answers if words[0] != "yes"), ("yes",))


def _mpi4py(_: str) -> Answer:
    """The path of the MPI library that mpi4py loads. MPI itself is not started."""
    importlib.import_module("mpi4py").rc.initialize = False
    importlib.import_module("mpi4py.MPI")
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            path = os.fsdecode(line.split(None, 5)[-1].strip())
            if os.path.basename(path).startswith(("libmpi.so", "libmpich.so", "libmpi_")):
                return ("yes", path)
    return ("absent", "libmpi")
