"""Has `show` draw matplotlib's figures under the Agg backend, as it would in a window."""

from __future__ import annotations

import _weakref
import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gallery import Gallery

ANIMATION_FRAMES = 5
LONGEST_SIDE = 1600  # of a kept image, in pixels
# What matplotlib says when the machine lacks a TeX program, a TeX package or a font.
ABSENT = (
    r"(latex|dvipng|kpsewhich)'? could not be found|No such file or directory: '(latex|dvipng|kpsewhich|.*\.[ot]t[fc])'"
    r"|File `\S+\.(sty|cls)' not found|in your texmf tree|Failed to find font"
)


class Figures:
    def __init__(self, gallery: Gallery, script: str) -> None:
        self._gallery = gallery
        self._script = script
        self._pyplot: Any = None
        self._timers: list[_weakref.ReferenceType[Any]] = []
        self._kept: list[_weakref.ReferenceType[Any]] = []
        self._is_blocking = False
        self.failure: BaseException | None = None  # the last error in drawing

    def attach(self, pyplot: Any) -> None:
        """Call it once pyplot is loaded."""
        from functools import wraps

        self._pyplot = pyplot
        bases = sys.modules["matplotlib.backend_bases"]
        real_show, real_manager_show = pyplot.show, bases.FigureManagerBase.show
        real_new_timer = bases.FigureCanvasBase.new_timer

        @wraps(real_show)
        def show(*args: Any, **kwargs: Any) -> Any:
            if not self._is_agg():
                return real_show(*args, **kwargs)
            block = kwargs.get("block", args[0] if args else None)
            self._is_blocking = not pyplot.isinteractive() if block is None else bool(block)
            try:
                real_show(*args, **kwargs)
                if self._is_blocking and not _asks_for_agg(self._script):  # it returns when the windows are closed
                    pyplot.close("all")
            finally:
                self._is_blocking = False
            return None

        @wraps(real_manager_show)
        def manager_show(manager: Any) -> Any:
            return self.show(manager.canvas.figure) if self._is_agg() else real_manager_show(manager)

        @wraps(real_new_timer)
        def new_timer(canvas: Any, *args: Any, **kwargs: Any) -> Any:
            timer = real_new_timer(canvas, *args, **kwargs)
            self._timers.append(_weakref.ref(timer))
            return timer

        pyplot.show = show
        bases.FigureManagerBase.show = manager_show
        bases.FigureCanvasBase.new_timer = new_timer
        for name in ("pylab", "matplotlib.pylab"):
            if name in sys.modules:
                vars(sys.modules[name])["show"] = show

    def flush(self) -> None:
        """Shows and closes what is open, as at the end of a notebook's cell."""
        if self._pyplot is not None and self._pyplot.get_fignums() and self._is_agg():
            try:
                self._pyplot.show(block=True)
            finally:
                self._pyplot.close("all")

    def show(self, figure: Any) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        is_known = any(kept() is figure for kept in self._kept)
        canvas = figure.canvas if isinstance(figure.canvas, FigureCanvasAgg) else FigureCanvasAgg(figure)
        is_notebook = self._script.endswith(".ipynb")
        # A script that shows one figure again and again has only its first and last state kept.
        is_news = not is_known or (figure.stale and (self._is_blocking or is_notebook))
        try:
            if figure.stale or not is_known:
                canvas.draw()
            if self._is_blocking and not is_notebook:
                self._animate(figure)
        except Exception as error:
            if not _warn_of_absence(error):
                self.failure = error
                raise
            return
        if is_news and self._gallery.has_room():
            self._gallery.keep(_to_png(canvas), ".png")
        self._kept = [kept for kept in self._kept if kept() not in (None, figure)] + [_weakref.ref(figure)]

    def _is_agg(self) -> bool:
        return bool(sys.modules["matplotlib"].get_backend().lower() == "agg")

    def _animate(self, figure: Any) -> None:
        """Does what a window's timers would."""
        kind = getattr(sys.modules.get("matplotlib.animation"), "Animation", ())
        for reference in list(self._timers):
            for step, args, kwargs in list(getattr(reference(), "callbacks", ())):
                animation: Any = getattr(step, "__self__", None)
                if isinstance(animation, kind) and vars(animation).get("_fig", figure) is figure:
                    all(step(*args, **kwargs) for _ in range(ANIMATION_FRAMES))
        self._timers = [reference for reference in self._timers if reference() is not None]


def _asks_for_agg(script: str) -> bool:
    """Such a script counts on a `show` that leaves its figures open."""
    with open(script, "rb") as file:
        return b'"agg"' in file.read().lower().replace(b"'", b'"')


def _to_png(canvas: Any) -> bytes:
    from PIL import Image

    pixels = canvas.buffer_rgba()
    image = Image.frombuffer("RGBA", (pixels.shape[1], pixels.shape[0]), pixels, "raw", "RGBA", 0, 1)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    png = io.BytesIO()
    image.save(png, "png", compress_level=2)
    return png.getvalue()


def _warn_of_absence(error: BaseException) -> bool:
    import re

    link: BaseException | None = error
    while link is not None and not re.search(ABSENT, str(link)):
        link = link.__cause__
    if link is not None:
        line = next(line for line in str(link).splitlines() if re.search(ABSENT, line))
        # In the form of a warning, but not through the filters, which could raise it.
        print(f"{__file__}:0: UserWarning: a figure was not drawn: {line.strip()}", file=sys.stderr)
    return link is not None
