"""Other people's code: a tree that the user names, and whichever common libraries are installed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from .measure import RUNNER, Command, check, last_results
from .speed import compare

IMPORTS = """
    astropy.units cupy cv2 dask.array h5py jax jax.numpy joblib lightgbm matplotlib.pyplot networkx numba numexpr numpy
    numpy.testing pandas PIL.Image plotly.express polars pyarrow requests scipy.optimize scipy.signal scipy.stats
    seaborn skimage.filters sklearn.ensemble statsmodels.api sympy torch torch._dynamo torchvision transformers warp
    xarray
"""


def tree(source: Path, folder: Path, rounds: int) -> None:
    """Runs a copy of `source`. xargs gets the scripts that the runner starts, each in its own folder."""
    shutil.copytree(source, folder / "samples", symlinks=True)
    (folder / "plain.toml").write_text('[[sample]]\nmatch = "*"\nfigures = false\n')  # xargs draws none either
    runner = Command([RUNNER, "samples", "-j2", "--config", "plain.toml"], folder, exit_code=None)
    runner.seconds()
    started = [result for result in last_results(folder) if result["attempts"] and result["id"].endswith(".py")]
    failed = [result["id"] for result in started if result["status"] == "failed"]
    (folder / "scripts").write_text("".join(f"{result['id']}\0" for result in started))
    plain = ["sh", "-c", 'cd "${1%/*}" && exec "$0" "${1##*/}"', sys.executable]
    xargs = Command(["xargs", "-0", "-P2", "-n1", "-a", "scripts", *plain], folder, exit_code=None)
    ratio = compare({"sample-runner": runner, "xargs": xargs}, rounds)["xargs"]
    print(f"  {1 / ratio:.2f} of xargs' time; failed: {json.dumps(failed)}")


def imports(folder: Path, rounds: int) -> bool:
    """common scientific and GPU imports, each in two scripts; those that are not installed do not count"""
    shared: list[str] = []
    cold: list[str] = []
    for name in IMPORTS.split():
        if subprocess.run([sys.executable, "-c", f"import {name}"], capture_output=True, check=False).returncode:
            continue
        (folder / name).mkdir()
        for script in ("a.py", "b.py"):
            (folder / name / script).write_text(f"import {name}\n")
        (folder / name / "sample-runner.toml").write_text('[[sample]]\nmatch = "*"\ngpus = 0\n')
        Command([RUNNER, "."], folder / name).seconds()
        (shared if all(result["warm"] for result in last_results(folder / name)) else cold).append(name)
    print(f"  {len(shared)} of {len(shared) + len(cold)} are shared; not: {', '.join(cold) or 'none'}")
    return check(len(shared) >= 9 * len(cold), "9 in 10")
