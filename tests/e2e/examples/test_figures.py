import base64
import shutil
from pathlib import Path

import pytest

PLT = "import matplotlib.pyplot as plt\n"
BROKEN = PLT + "plt.title(r'$\\nonsense$')\n"
ANIMATION = (
    PLT + "from matplotlib.animation import FuncAnimation\nfig = plt.figure()\n(line,) = plt.plot([1])\n"
    "def update(frame):\n    {}\n    return [line]\nplaying = FuncAnimation(fig, update, {})\nplt.show()"
)
# Each with its verdict and the number of images that it leaves.
SCRIPTS = {
    "shows": (PLT + "plt.plot([1])\nplt.figure()\nplt.show()", "passed", 2),
    "closes": (PLT + "plt.plot([1])\nplt.show()\nassert not plt.get_fignums()\nplt.plot([2])\nplt.show()", "passed", 2),
    "own_agg": (
        "import matplotlib\nmatplotlib.use('Agg')\n" + PLT + "plt.plot([1])\nplt.show()\nassert plt.get_fignums()",
        "passed",
        1,
    ),
    "pauses": (
        PLT + "for i in range(3):\n    plt.plot([i])\n    plt.pause(0.001)\nassert plt.get_fignums()",
        "passed",
        1,
    ),
    "many": (PLT + "for i in range(25):\n    plt.figure(figsize=(1, 1))\n    plt.show()", "passed", 20),
    "never_shown": (BROKEN, "passed", 0),
    "label": (BROKEN + "plt.show()", "failed exit", 0),
    "figure_show": (BROKEN + "plt.gcf().show()", "failed exit", 0),
    "by_name": (BROKEN + "from matplotlib.pyplot import show\nshow()", "failed exit", 0),
    "late_import": (
        "def main():\n    import pylab\n    pylab.title(r'$\\nonsense$')\n    pylab.show()\nmain()",
        "failed exit",
        0,
    ),
    "endless": (ANIMATION.format("pass", "cache_frame_data=False"), "passed", 1),
    "short": (ANIMATION.format("pass", "frames=2, repeat=False, blit=True"), "passed", 1),
    "third_frame": (ANIMATION.format("assert frame != 2", "frames=9"), "failed exit", 0),
    "font": (PLT + "import pathlib\nplt.title('x', font=pathlib.Path('/no/such.ttf'))\nplt.show()", "passed", 0),
    "other_backend": (BROKEN + "plt.switch_backend('svg')\nplt.title(r'$\\nonsense$')\nplt.show()", "passed", 0),
    "no_matplotlib": ("import sys\nassert not any('matplotlib' in name for name in sys.modules)", "passed", 0),
}


@pytest.fixture(scope="module", params=["embedded", "process"])
def drawn(new_tree, request):
    tree = new_tree()
    for name, (source, _, _) in SCRIPTS.items():
        tree.write(f"{name}.py", source)
    return tree, tree.run(".", "--python-mode", request.param, "--html", tree.scratch / "page.html")


@pytest.mark.parametrize("name", SCRIPTS)
def test_show_draws_as_a_window_would(drawn, name):
    _, run = drawn
    assert (run.verdict(f"{name}.py"), len(run[f"{name}.py"]["files"])) == SCRIPTS[name][1:], run[f"{name}.py"]


def test_a_failure_in_drawing_says_so_and_can_be_reproduced(drawn):
    tree, run = drawn
    assert run["label.py"]["reason"].startswith("drawing a figure: ValueError")
    assert tree.command("sh", "-c", run["label.py"]["reproduce"]).code == 1


def test_images_are_in_the_page_and_in_stored_results(drawn):
    tree, run = drawn
    image = Path(run["shows.py"]["files"][0]).read_bytes()
    assert image.startswith(b"\x89PNG") and base64.b64encode(image) in (tree.scratch / "page.html").read_bytes()
    assert tree.run("report")["shows.py"]["files"] == run["shows.py"]["files"]


@pytest.mark.skipif(bool(shutil.which("latex")), reason="LaTeX is installed")
def test_a_lack_of_latex_is_a_warning(tree):
    tree.write("a.py", PLT + "plt.title('x', usetex=True)\nplt.show()")
    tree.rule('warnings = "error"')
    run = tree.run()
    assert run.code == 0 and "a figure was not drawn" in run.out and "latex" in run.out


def test_drawing_can_be_turned_off_and_a_users_backend_stays(tree):
    tree.write("off.py", BROKEN + "plt.show()")
    tree.write("own.py", PLT + "plt.plot([1])\nplt.show()")
    tree.module("mine.py", "from matplotlib.backends.backend_agg import FigureCanvas\ndef show(**_): print('mine')")
    tree.rule("figures = false", "off.py")
    tree.rule('env.MPLBACKEND = "module://mine"', "own.py")
    run = tree.run()
    assert run.code == 0 and run.log("own.py") == "mine\n" and not run["own.py"]["files"]
