"""The wheel that ci/wheel has left in dist/."""

import subprocess
import sys
import zipfile

import pytest
from harness import REPO

WHEELS = sorted(REPO.glob("dist/*manylinux*.whl"))
pytestmark = pytest.mark.skipif(not WHEELS, reason="ci/wheel has not been run")


def test_with_mpich_from_pypi_it_needs_nothing_of_the_machine(tree):
    venv = tree.scratch / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", WHEELS[-1], "mpi4py", "mpich"], check=True)
    tree.write("sum_4p.py", "from mpi4py import MPI\nassert MPI.COMM_WORLD.allreduce(1) == 4")
    tree.compile("crashes", "int main(void) { return *(volatile int*)0; }", "-g")
    for path in (venv / "bin", tree.scratch / "nothing"):
        run = tree.command(venv / "bin/sample-runner", ".", env={"PATH": str(path), "CONDA_PREFIX": None})
        assert "1 passed, 1 failed" in run.out and "4 ranks" in run.out and "SIGSEGV in main" in run.out, run


def test_each_bundled_library_has_a_licence():
    names = zipfile.ZipFile(WHEELS[-1]).namelist()
    licensed = {name.split("/")[2] for name in names if ".dist-info/licenses/" in name}
    assert {"elfutils", "fmt", "libutf8proc", "pugixml", "re2", "packaging"} <= licensed
