"""The differential test on real libraries: those that $LIBRARIES_PYTHON has, or else the tests' own interpreter."""

import os
import sys

import pytest

PYTHON = os.environ.get("LIBRARIES_PYTHON", sys.executable)
# For each import, something that it computes, a setting that one script changes, and that change.
LIBRARIES = {
    "numpy.testing": ("numpy.testing.assert_allclose(1, 1)", "numpy.geterr()", "numpy.seterr(all='raise')"),
    "matplotlib.pyplot": (
        "matplotlib.pyplot.plot([1, 2])[0].axes.get_ylim()",
        "matplotlib.rcParams['lines.linewidth'], matplotlib.pyplot.get_fignums()",
        "matplotlib.rcParams['lines.linewidth'] = 9",
    ),
    "scipy.stats": ("scipy.stats.norm.cdf(1)", "scipy.special.geterr()", "scipy.special.seterr(all='raise')"),
    "pandas": ("pandas.Series([1, 2]).sum()", "pandas.options.display.width", "pandas.options.display.width = 9"),
    "seaborn": ("seaborn.color_palette()[0]", "seaborn.axes_style()['axes.grid']", "seaborn.set_theme()"),
    "sympy": ("sympy.sin(sympy.Symbol('x')).diff()", "sympy.sqrt(2)", "sympy.sqrt = abs"),
    "sklearn.ensemble": ("sklearn.ensemble.IsolationForest()", "sklearn.get_config()", "sklearn.set_config(True)"),
    "skimage.filters": (
        "skimage.filters.window('hann', 3)",
        "skimage.filters.sobel.__name__",
        "del skimage.filters.sobel",
    ),
    "networkx": ("networkx.path_graph(3)", "networkx.config.cache_converted_graphs", "del networkx.path_graph"),
    "cv2": ("cv2.getGaussianKernel(3, 1)", "cv2.getNumThreads()", "cv2.setNumThreads(7)"),
    "torch": ("torch.ones(99, 99).matmul(torch.ones(99)).sum()", "torch.get_num_threads()", "torch.set_num_threads(7)"),
    "torch._dynamo": ("torch._dynamo.is_compiling()", "torch.is_grad_enabled()", "torch.set_grad_enabled(False)"),
    "torchvision": (
        "torchvision.transforms.Resize(2)",
        "torch.get_default_dtype()",
        "torch.set_default_dtype(torch.half)",
    ),
}


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_fork_does_what_a_fresh_interpreter_does(tree, name):
    tree.env.update(HOME=str(tree.scratch), TMPDIR=str(tree.scratch), MPLBACKEND="Agg", OMP_NUM_THREADS="1")
    if tree.command(PYTHON, "-c", f"import importlib.util as u; assert u.find_spec({name.split('.')[0]!r})").code:
        pytest.skip(f"{name} is not installed")
    work, setting, change = LIBRARIES[name]
    head = f"import {name}\n" + ("import torch\n" if name == "torchvision" else "")
    shows = f"{head}print({setting})\nprint({work})\n"
    scripts = {"a.py": f"{shows}{change}", "b.py": shows, "c.py": f"{head}import sys\nsys.exit(str({work}))"}
    scripts["d.py"] = f"print({work}, {setting})\nprint({name})"  # must not succeed thanks to another's import
    for script, source in scripts.items():
        tree.write(script, source)
    tree.rule("gpus = 0")
    run = tree.run(".", "--python", PYTHON, "-j1")
    assert [run[script]["warm"] for script in ("a.py", "b.py", "c.py")] == [True] * 3, run
    for script in scripts:
        plain = tree.command(PYTHON, script)
        assert (run[script]["status"] == "passed", run.log(script)) == (plain.code == 0, plain.out), script
        assert (plain.code == 0) == (script in ("a.py", "b.py")), plain
