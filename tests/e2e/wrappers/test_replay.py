"""Calls that are recorded in one process and made again in another."""

import importlib.util
import os
import re
import stat
import sys

import pytest
from harness import BUILD, REPO, RUNNER

LIBRARY = """
import os
from os.path import join
import numpy as np

def _note(name):
    with open(os.environ["SCRATCH"] + "/calls", "a") as file:
        print(name, file=file)

def inner(x): _note("inner")
def outer(x): _note("outer"); inner(x)
def _private(): return os.getpid()
def shape_fake(): return os.getpid()
def same(*args, **kwargs): return args, kwargs
def bump(a, b): a += 1; return b.sum()
def layout(a): return a.strides, a.flags.writeable, a.ctypes.data % 64
def is_same(a, b): return a is b
def refuses(x): raise ValueError(x)
def was_here():
    marker = os.environ["SCRATCH"] + "/marker"
    return os.path.exists(marker) or open(marker, "w").close()
def zero(): return np.array([1.0, -0.0 if was_here() else 0.0])
def scribble(box): box["values"][2] = os.getpid()
def lazy(): yield 1
def underrun(a): np.lib.stride_tricks.as_strided(a, (2,), (-8,))[1] = 7
def unsteady_if_large(box): return os.getpid() if len(box.values) > 1 else 0
import ctypes
pid = ctypes.CDLL(None).getpid
def device_bump(a, b): a.host += 1; return b
"""


@pytest.fixture
def library(tree):
    tree.module("mylib.py", LIBRARY)
    tree.env["PYTHONPATH"] += f":{BUILD}/tests/extension:{REPO}/tests/stand_ins/modules"
    tree.rule('sanitize = { replay = ["mylib", "seeded"] }\ngpus = 0')
    return tree


def replay(tree, body, tool="none"):
    tree.write("a.py", f"import numpy as np\nimport mylib, seeded\n{body}")
    return tree.run(".", "--sanitize", tool)[f"a.py[{tool}]"]


def recordings(tree):
    return list(tree.path.glob(".sample-runner/runs/*/recordings/*"))


def test_valgrind_names_the_call_that_writes_out_of_bounds(library):
    # The slice has room behind it, so nothing goes wrong until the call is on its own.
    body = "x = np.zeros(9)\nseeded.scale(x[::2], 2.0)\nseeded.fill_one_too_many(x[:4])"
    sample = replay(library, body, "valgrind")
    assert (sample["cause"], "1 of 2 calls failed" in sample["detail"]) == ("sanitizer", True)
    assert re.fullmatch(
        r"seeded.fill_one_too_many\(float64\[4\]\): Invalid write of size 8 in .* at seeded.cpp:\d+", sample["reason"]
    )


def test_a_nondeterministic_call_keeps_its_recording_and_the_command_replays_it(library):
    library.rule("expect_output = 'never'\nranks = 3", "call*")  # must not reach the recording
    sample = replay(library, "seeded.scale(np.ones(3), 2.0)\nseeded.jitter(0.5)")
    assert sample["reason"].startswith("seeded.jitter(float): the result was ")
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in recordings(library)] == [0o700]
    again = library.command("sh", "-c", sample["reproduce"])
    assert again.code == 1 and "in the replay" in again.out and "0 passed, 1 failed" in again.out


def test_sound_calls_pass_whatever_their_values(library):
    sample = replay(
        library,
        """
import collections, fractions, pickle
x = np.arange(12.0)
mylib.bump(x[2:8], x[::-3])
mylib.bump(x.reshape(3, 4).T, x)
mylib.layout(np.broadcast_to(x[1:4], (5, 3)))
mylib.is_same(x, x)
cycle = []; cycle.append(cycle)
import argparse
parent = argparse.Namespace(); parent.child = argparse.Namespace(parent=parent); cycle.append(parent)
padded = np.zeros(2, np.dtype("u1,f8", align=True))
mylib.same([float("nan"), -0.0, {"k": (x, set("abcdefg"))}], cycle, b"", 10**5000, None, key=np.float32("nan"))
mylib.same(padded, np.ones(2, np.longdouble), np.array([1, "a"], object), np.zeros(0), np.array(1j), np.ma.array([1]))
mylib.same(collections.OrderedDict(a=x), fractions.Fraction(1, 3), len, np.dtype("i2"), encoding="x")
try: mylib.refuses(1)
except ValueError: pass
assert seeded.inner.twice(2) == 4 and pickle.loads(pickle.dumps(mylib.same)) is mylib.same
import cupy
y = cupy.asarray([1.0, 2, 3, 4])
mylib.device_bump(y[1:], y[::-2])
""",
    )
    assert (sample["status"], sample["reason"], recordings(library)) == ("passed", "replayed 10 calls", [])


@pytest.mark.parametrize(
    "body, said",
    [
        ("mylib.zero()", "element 1 of the result was 0.0 (0x0), and is -0.0"),
        ("mylib.scribble({'values': np.zeros(4)})", "element 2 of argument 0['values']"),
        ("mylib.pid()", "mylib.pid(): the result was"),
        (
            "from types import SimpleNamespace as S\nfor n in (1, 2): mylib.unsteady_if_large(S(values=np.ones(n)))",
            "[2]",
        ),
        (
            "import multiprocessing as mp\ndef work(): seeded.jitter(1)\n"
            "if __name__ == '__main__': (p := mp.get_context('spawn').Process(target=work)).start(); p.join()",
            "seeded.jitter(int)",
        ),
        ("mylib.lazy()", "mylib.lazy(): it could not be recorded"),
        ("mylib.same(open(__file__))", "it could not be recorded"),
        ("def f(): pass\nmylib.same(f)", "f is defined in the script"),
        ("mylib.underrun(np.zeros(9)[1:])", "writes before the start of an array"),
    ],
)
def test_what_differs_or_cannot_be_recorded_fails(library, body, said):
    sample = replay(library, body)
    assert sample["cause"] == "sanitizer" and said in sample["reason"]


@pytest.mark.parametrize("all_calls, replays", [("false", 2), ("true", 3)])
def test_only_public_outermost_calls_count_and_each_kind_once(library, all_calls, replays):
    library.rule(f"sanitize = {{ replay = 'mylib', all_calls = {all_calls} }}")
    body = "for n in (1, 1, 2): mylib.outer(np.ones(n))\nmylib._private(), mylib.shape_fake(), mylib.join('a')"
    assert replay(library, body)["reason"] == f"replayed {replays} calls"
    assert (library.scratch / "calls").read_text().split() == ["outer", "inner"] * (3 + replays)


def test_a_recording_is_bounded(library):
    library.rule("sanitize = { replay = 'mylib', max_size = '1MB' }")
    assert "its limit" in replay(library, "for n in range(50): mylib.same(np.ones(9000 + n))")["reason"]
    assert sum(file.stat().st_size for file in recordings(library)[0].glob("*.pickle")) <= 1_000_000


def test_a_misspelt_module_is_no_pass(library):
    library.rule("sanitize = { replay = 'mylbi' }")
    assert replay(library, "")["reason"] == "mylbi: there is no such module"


def test_ranks_share_one_recording(library):
    sample = replay(library, "from mpi4py import MPI\nmylib.same(np.ones(1 + MPI.COMM_WORLD.rank))\nmylib.same(1)")
    assert (sample["ranks"], sample["reason"]) == (2, "replayed 3 calls")


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_torch_tensors_keep_their_strides_and_what_they_share(library):
    body = """
import torch
x = torch.arange(12.0)
mylib.bump(x.view(3, 4).t()[1:], x[::5])
mylib.bump(x.numpy()[2:], x)
mylib.same(x.bfloat16(), torch.ones(2, requires_grad=True), torch.tensor(1j).conj(), torch.empty(0), torch.float16)
mylib.same(torch.nn.Linear(2, 2), torch.eye(2).to_sparse())
with torch.device("meta"): mylib.same(x)
"""
    assert replay(library, body)["reason"] == "replayed 5 calls"
    assert (
        "element 2 of argument 0"
        in replay(library, "import torch\nmylib.scribble({'values': torch.ones(4)})")["reason"]
    )


def test_pytest_replays_the_calls_of_each_test(library):
    library.write("conftest.py", "from seeded import jitter")
    library.write(
        "test_it.py",
        """
        import conftest, seeded
        def test_sound(): seeded.inner.twice(1)
        def test_unsteady(): conftest.jitter(1.0)
        """,
    )
    kept = library.scratch / "kept"
    kept.mkdir()
    env = {
        "PYTHONPATH": f"{library.env['PYTHONPATH']}:{REPO}/python",
        "SAMPLE_RUNNER": str(RUNNER),
        "TMPDIR": str(kept),
    }
    command = sys.executable, "-m", "pytest", "--replay-module", "seeded"
    run = library.command(*command, env={**env, "SANITIZER_CHECK": "none"})
    assert "1 failed, 1 passed" in run.out and "seeded.jitter(float): the result was" in run.out, run
    assert len(os.listdir(kept)) == 1

    env.update(PATH=f"{REPO}/tests/stand_ins/sanitizer:{library.env['PATH']}", SANITIZER_CHECK="memcheck")
    run = library.command(*command, "-k", "sound", env={**env, "STAND_IN_REPORT": "========= ERROR SUMMARY: 1 error"})
    assert "seeded.inner.twice(int): ERROR SUMMARY: 1 error" in run.out
