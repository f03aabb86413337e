import shutil
import signal
import subprocess
import sys
from collections import namedtuple

import pytest
from harness import REPO, Tree

# A shell starts background jobs with these ignored, and the programs that the tests start would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)

Mpi = namedtuple("Mpi", "name mpiexec mpicc mpifort env")

OPEN_MPI_5 = REPO / ".tools" / "openmpi5"
MPIS = {
    "openmpi4": Mpi("Open MPI 4", "mpiexec.openmpi", "mpicc.openmpi", "mpifort.openmpi", {}),
    "openmpi5": Mpi(
        "Open MPI 5",
        f"{OPEN_MPI_5}/bin/mpiexec",
        f"{OPEN_MPI_5}/bin/mpicc",
        f"{OPEN_MPI_5}/bin/mpifort",
        {"OMPI_CC": "gcc", "OMPI_FC": "gfortran"},
    ),
    "mpich": Mpi("MPICH", "mpiexec.mpich", "mpicc.mpich", "mpifort.mpich", {}),
}


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path)
    yield tree
    tree.close()


@pytest.fixture(scope="module")
def new_tree(tmp_path_factory):
    """Makes trees for one run whose samples many tests then look at."""
    trees = []

    def make():
        trees.append(Tree(tmp_path_factory.mktemp("shared")))
        return trees[-1]

    yield make
    for tree in trees:
        tree.close()


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """The interpreter of a virtual environment with nothing in it."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin" / "python3"


@pytest.fixture(scope="session")
def find_mpi():
    with pytest.MonkeyPatch.context() as patch:

        def find(name):
            mpi = MPIS[name]
            if not shutil.which(mpi.mpiexec):
                pytest.skip(f"{mpi.name} is not installed")
            for variable, value in mpi.env.items():
                patch.setenv(variable, value)
            return mpi

        yield find


@pytest.fixture(scope="module", params=MPIS)
def mpi(request, find_mpi):
    return find_mpi(request.param)
