"""Takes the steps that the runner gives a host, and checks after each that forks can share it.

a.b                   import a.b
a:b                   from a import b
!NAME TARGET TEXT     run the statement TEXT, in which NAME stands for the module or member TARGET
?a.b                  import a.b early: the script is expected to, somewhere after its leading imports
@a.b                  the same, for a module that `a` loads when it is asked for `b`
%kernel               start what runs a notebook's cells
"""

from __future__ import annotations

import os
import sys

from . import kernels
from .hidden import HiddenImport
from .import_hook import ImportHook, Preloaded
from .output import SCRIPT_NAME
from .surroundings import ModuleState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .hazards import Baseline
    from .output import Capture, Output
    from .refresh import Refresher
    from .watch import ImportWatch


class _ShortSpin:
    """Has an OpenBLAS that is loaded meanwhile put idle threads to sleep after 2**20 cycles, in place of 2**28.

    Each fork starts those threads anew, and they would take the cores of the samples beside it for longer than a short
    sample runs. Their number stays, and so do all results. The sample never sees the variable.
    """

    NAME = "OPENBLAS_THREAD_TIMEOUT"

    def __enter__(self) -> None:
        if self.NAME not in os.environ:
            os.putenv(self.NAME, "20")

    def __exit__(self, *_: object) -> None:
        if self.NAME not in os.environ:
            os.unsetenv(self.NAME)


def _resolve(target: str) -> Any:
    """As `import a` and then `a.b.c` would."""
    first, *others = target.split(".")
    found = __import__(first)
    for name in others:
        found = getattr(found, name)
    return found


class Steps:
    """All that a host and those before it have taken."""

    def __init__(self, watch: ImportWatch, refresher: Refresher, refuse: Callable[[str], NoReturn]) -> None:
        self.preloaded = Preloaded()
        self._watch = watch
        self._refresher = refresher
        self._refuse = refuse
        self._at_start = set(sys.modules)

    def take(self, step: str, baseline: Baseline, capture: Capture) -> None:
        modules = len(sys.modules)
        if step.startswith("!"):
            name, target, text = step[1:].split(" ", 2)
            self._run_statement(name, target, text, capture)
        elif step == "%kernel":
            self._start_kernel(capture)
        elif step.startswith(("?", "@")):
            self._import_early(step, capture)
        else:
            self._import(step, capture)
        is_new = len(sys.modules) != modules or step.startswith("!")
        if is_new and (hazard := baseline.hazard() or self._refresher.hazard()):
            self._refuse(hazard)

    def finish(self) -> None:
        """Call it after a host's last step."""
        observed = self._watch.observed
        self._refresher.find_generators()
        observed.is_personal |= bool(self._refresher.used_generators())
        reads_any = observed.listed_environment or b"*" in observed.variables
        self.preloaded.variables = None if reads_any else observed.variables
        self.preloaded.module_state = ModuleState(sys.modules.keys() - self._at_start)

    def has_early_imports(self) -> bool:
        return any(hidden.is_early for hidden in self.preloaded.hidden)

    def _run(self, source: str, capture: Capture, **names: object) -> Output:
        # From a frame of `__main__`, since a warning that is meant for the importer is shown or raised only there.
        code = compile(source, SCRIPT_NAME, "exec", dont_inherit=True)
        try:
            with self._watch, _ShortSpin():
                exec(code, {"__name__": "__main__", **names})
        except BaseException as error:
            self._refuse(f"it raises {type(error).__name__}: {error}")
        output = capture.take()
        output.warnings = self._watch.warnings
        if output.problem:
            self._refuse(output.problem)
        return output

    def _run_statement(self, name: str, target: str, text: str, capture: Capture) -> None:
        if self._run(f"{name} = _resolve({target!r})\n{text}", capture, _resolve=_resolve):
            self._refuse("it prints or warns")
        self.preloaded.statements.append(text)

    def _start_kernel(self, capture: Capture) -> None:
        has_printed = bool(self._run("preload()", capture, preload=kernels.preload))
        kernels.get()  # unwatched, since each fork tells it of its own folder
        if has_printed or capture.take():
            self._refuse("it prints or warns")

    def _import(self, step: str, capture: Capture) -> None:
        package, _, member = step.partition(":")
        head = step.replace(":", ".")
        is_new = head not in sys.modules
        output = self._run(f"__import__({package!r}, globals(), None, {[member] if member else []})", capture)
        if not output:
            return
        # A fork gives the output when the script comes to a module that it has hidden.
        parent, _, child = head.rpartition(".")
        is_shadowed = bool(parent) and getattr(sys.modules.get(parent), child, None) is not sys.modules.get(head)
        if not is_new or head not in sys.modules or is_shadowed:
            self._refuse("it prints or warns")
        hidden = HiddenImport(head, [head])
        hidden.is_early = False
        hidden.output = output
        self.preloaded.hidden.append(hidden)

    def _import_early(self, step: str, capture: Capture) -> None:
        head = step[1:]
        if head in sys.modules:
            return
        known = set(sys.modules)
        state = ModuleState(known - self._at_start)
        environment = dict(os.environb)
        earlier = [hidden for hidden in self.preloaded.hidden if hidden.is_early]
        hook = ImportHook(earlier)
        hook.install()
        output = self._run(f"{'__import__' if step[0] == '?' else '_resolve'}({head!r})", capture, _resolve=_resolve)
        names = [name for name in sys.modules if name not in known]
        hook.remove()
        if output:
            self._refuse("it prints or warns")
        if changed := state.changed_module():
            self._refuse(f"it changes {changed}")
        if head not in names:
            if names:
                self._refuse("it loads other modules than the one that it names")
            return
        hidden = HiddenImport(head, names)
        hidden.needs = hook.shown
        hidden.unset_variables(environment)
        self.preloaded.hidden.append(hidden)
