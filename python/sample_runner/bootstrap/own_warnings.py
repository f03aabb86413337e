"""Shows the deprecations that point at a sample's own modules. Python shows only those that point at the script."""

from __future__ import annotations

import os
import sys


def show_deprecations(folders: list[str]) -> None:
    """The filters go just before Python's own, so those of the sample and its libraries still come first."""
    import re
    import warnings

    finder = sys.modules["_frozen_importlib_external"].PathFinder
    names = {"__main__"}
    for folder in folders:
        for name in {entry.removesuffix(".py") for entry in os.listdir(folder)}:
            spec = finder.find_spec(name) if name.isidentifier() else None
            if spec is not None and (spec.origin or "").startswith(os.path.join(folder, "")):
                names.add(name)
    modules = re.compile(rf"({'|'.join(sorted(names))})(\.|$)")
    filters: list[object] = vars(warnings)["filters"]
    default = ("ignore", None, DeprecationWarning, None, 0)
    place = filters.index(default) if default in filters else len(filters)
    filters[place:place] = [
        ("default", None, kind, modules, 0) for kind in (DeprecationWarning, PendingDeprecationWarning)
    ]
    vars(warnings)["_filters_mutated"]()
