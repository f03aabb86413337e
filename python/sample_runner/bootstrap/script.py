"""Runs a file as `__main__`, and tells the runner if it ends badly."""

from __future__ import annotations

import _signal
import builtins
import faulthandler
import os
import sys

from . import errors, kernels
from .channel import Channel
from .figures import Figures
from .gallery import Gallery
from .import_hook import Preloaded, ScriptImports
from .loaded import Loaded, files_in_traceback
from .notebook import Notebook
from .order import Order
from .own_warnings import show_deprecations
from .root_finder import RootFinder
from .surroundings import Surroundings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any

# Stands in sys.path for the script's folder until the script is known.
SCRIPT_FOLDER = "/nonexistent/folder-of-the-script"

# The runner sends this at a timeout. It is a real-time signal, which no sample is likely to use.
DUMP_SIGNAL = _signal.SIGRTMAX - 2
# The crash handler opens this descriptor and calls the handler of this signal; see runner/stacks/thread_report.hpp.
REPORT_SIGNAL = _signal.SIGRTMAX - 3
REPORT_FD = 251

ONLY_SYNTAX_TREE = 0x400  # ast.PyCF_ONLY_AST

loaded = Loaded()


def replace_main(takes_script_folder: bool) -> None:
    """Gives the script an empty `__main__` of its own. A host does this before it imports anything."""
    main = type(sys)("__main__")
    if "__annotations__" in vars(sys.modules["__main__"]):
        vars(main)["__annotations__"] = {}
    vars(main)["__builtins__"] = builtins
    sys.modules["__main__"] = main
    if takes_script_folder:
        sys.path.insert(0, SCRIPT_FOLDER)


def flush_streams() -> None:
    for name in ("stderr", "stdout"):
        try:
            getattr(sys, name).flush()
        except Exception:
            continue  # the interpreter tries again at exit, and reports it then


def _without_statements(source: bytes, file: str, statements: list[str]) -> Any:
    """Its syntax tree, less those of its first statements that the host has run."""
    tree: Any = compile(source, file, "exec", ONLY_SYNTAX_TREE, dont_inherit=True)
    lines = source.splitlines()
    for text in map(str.encode, statements):
        tree.body.remove(next(node for node in tree.body if lines[node.lineno - 1].startswith(text)))
    return tree


class Script:
    def __init__(self, host: Preloaded | None, order: Order) -> None:
        self._is_warm = host is not None
        self._host = host or Preloaded()
        self._socket = order.socket
        self._token = order.token.split(":")
        self._file = os.path.join(os.getcwd(), order.argv[0])
        self._module = order.settings.get("module")
        self._pid = os.getpid()

        sys.argv[:] = order.argv
        if hasattr(sys, "orig_argv"):
            options = sys.orig_argv[: sys.orig_argv.index(os.path.join(os.path.dirname(__file__), "start.py"))]
            sys.orig_argv[:] = [*options, *(["-m", self._module] if self._module else order.argv[:1]), *order.argv[1:]]
        is_notebook = self._file.endswith(".ipynb")
        gallery = Gallery(order.settings["images"])
        self._figures = Figures(gallery, self._file) if order.settings.get("figures") != "off" else None
        self._notebook = Notebook(self._file, self._host.statements, gallery, self._figures) if is_notebook else None
        folders = [order.first_on_path(), order.root]
        self._set_path(*folders)
        self._describer = errors.Describer(order.root)
        if order.settings.get("warnings") == "error":
            show_deprecations(folders)
        # As on the terminal that mpirun gives a rank, so that its lines survive a hang, a crash or an abort.
        if order.verb == "rank" and sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
            sys.__stdout__.reconfigure(line_buffering=True)

        if not is_notebook:
            loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", self._file)
            vars(sys.modules["__main__"]).update(__loader__=loader, __file__=self._file)
            if sys.version_info < (3, 15):
                vars(sys.modules["__main__"])["__cached__"] = None
        faulthandler.register(DUMP_SIGNAL, file=2, all_threads=True)
        faulthandler.register(REPORT_SIGNAL, file=REPORT_FD, all_threads=True)
        self._imports = ScriptImports(self._host, Surroundings(self._host.module_state), folders, self._give_up)
        if self._figures is not None:
            self._imports.when_loaded("matplotlib.pyplot", self._figures.attach)
        self._imports.install()

    def _set_path(self, folder: str, root: str) -> None:
        # A kernel imports from the current folder too, where a cell may write a module.
        first = [folder, ""] if self._notebook is not None and os.getcwd() != folder else [folder]
        sys.path[:] = [part for entry in sys.path for part in (first if entry == SCRIPT_FOLDER else [entry])]
        sys.path_importer_cache.pop(SCRIPT_FOLDER, None)
        if os.path.realpath(root) != folder:
            sys.path.append(root)
            sys.path_importer_cache[root] = RootFinder(root)

    def compile(self) -> tuple[CodeType, dict[str, Any]]:
        """The arguments for `exec`."""
        if self._notebook is not None:
            return compile("run()", __file__, "exec"), {"run": self._notebook.run}
        namespace = vars(sys.modules["__main__"])
        if self._module:
            self._enter_package(self._module, namespace)
        try:
            with open(self._file, "rb") as file:
                source: Any = file.read()
            if self._host.statements:
                source = _without_statements(source, self._file, self._host.statements)
            return compile(source, self._file, "exec", dont_inherit=True), namespace
        except SyntaxError:
            if self._is_warm and not self._module:  # plain Python would not have got as far as this fork's imports
                os.execv(sys.executable, [sys.executable, *sys.argv])
            raise

    def _enter_package(self, module: str, namespace: dict[str, Any]) -> None:
        package = module.rpartition(".")[0]
        __import__(package)
        spec = sys.modules["_frozen_importlib_external"].spec_from_file_location(module, self._file)
        namespace.update(__spec__=spec, __package__=package, __loader__=spec.loader)
        sys.argv[0] = self._file

    def returned(self) -> None:
        namespace = getattr(sys.modules.get("__main__"), "__dict__", {})
        for name in ("__file__", "__cached__"):
            namespace.pop(name, None)

    def exited(self, leaving: SystemExit) -> None:
        code = leaving.code
        exit_code = code & 0xFF if isinstance(code, int) else int(code is not None)
        skip_reason = errors.skipped_every_test(leaving) if "unittest" in sys.modules else None
        if skip_reason is not None:
            message = f"message=every test was skipped: {skip_reason}"
            self._report("report", f"exit_code={exit_code}", "error=SkipTest", "type=unittest.case.SkipTest", message)
        elif exit_code:
            details = [] if isinstance(code, int) else self._describer.describe_exit(leaving)
            details += self._place_of(leaving)
            self._report("report", f"exit_code={exit_code}", *details)

    def raised(self) -> None:
        """Arranges to see the exception again when the interpreter prints it, which then goes on as it always does."""
        theirs = getattr(sys, "excepthook", sys.__excepthook__)

        def ours(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
            sys.excepthook = theirs
            while trace is not None and os.path.dirname(trace.tb_frame.f_code.co_filename) == os.path.dirname(__file__):
                trace = trace.tb_next
            error.__traceback__ = sys.last_traceback = trace = kernels.from_first_cell(trace) or trace
            details = [*self._place_of(error), *self._describer.describe(error)]
            if self._notebook is not None:  # a kernel ignores sys.excepthook
                kernels.print_error(error)
                return self._report("report", *details)
            if theirs is not sys.__excepthook__:  # it may never return, as when it calls MPI_Abort
                self._report("hooked", *details)
            try:
                theirs(kind, error, trace)
            except SystemExit as leaving:
                self.exited(leaving)
                raise
            except BaseException:
                self._report("report", *details)
                raise
            self._report("report", *details)
            self.returned()

        sys.excepthook = ours

    def report_loaded(self, has_passed: bool) -> None:
        try:
            if has_passed and (unused := self._imports.unused()):
                self._send("misfit", f"it did not import {unused}, which its host had")
            made = " ".join(self._imports.made())
            self._imports.finish()
            self._send("loaded", made, *loaded.groups(), *files_in_traceback(sys.exc_info()[1]))
        except Exception:
            return  # the script may have broken anything; its pass is then not reused

    def _place_of(self, error: BaseException) -> list[str]:
        places = [self._notebook.place_of(error)] if self._notebook is not None else []
        places += ["drawing a figure"] if self._figures is not None and self._figures.failure is error else []
        return [f"place={', '.join(filter(None, places))}"]

    def _give_up(self, why: str) -> None:
        """Has the runner start the sample again, cold."""
        if os.getpid() == self._pid:
            self._send("misfit", why)
            os._exit(1)

    def _report(self, kind: str, *fields: str) -> None:
        # This cannot wait for the exit: mpi4py then finalises, which waits for ranks that may be waiting for this one.
        if os.getpid() == self._pid:
            flush_streams()
        self._send(kind, *fields)

    def _send(self, kind: str, *fields: str) -> None:
        if os.getpid() != self._pid:
            return
        try:
            channel = Channel.connect(self._socket)
            try:
                channel.send(kind, *self._token, *fields)
                channel.receive()
            finally:
                channel.close()
        except OSError:
            return  # the runner then goes by the exit code and stderr
