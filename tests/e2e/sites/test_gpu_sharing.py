"""--jobs-per-gpu auto, against a stand-in driver that accounts for memory."""

from pathlib import Path

import pytest
from harness import wait_for

# `allocate` holds memory until the runner has had readings of it. `meet` waits for that many samples to call it.
GPU = """
    import ctypes, os, sys, time
    scratch = os.environ["SCRATCH"]
    def wait(condition):
        while not condition():
            time.sleep(0.005)
    def readings():
        return os.path.getsize(f"{scratch}/ledger.readings") if os.path.exists(f"{scratch}/ledger.readings") else 0
    def allocate(gib):
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuInit(0)
        if driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_size_t()), ctypes.c_size_t(int(gib * 2**30))):
            open(f"{scratch}/refused", "a").write(sys.argv[0] + " ")
            sys.exit("CUDA error: out of memory")
        before = readings()
        wait(lambda: readings() > before + 3 or os.environ.get("STAND_IN_NVML") == "broken")
    def meet(count):
        open(f"{scratch}/met", "a").write(".")
        wait(lambda: os.path.getsize(f"{scratch}/met") >= count)
"""
AUTO = (".", "--jobs-per-gpu", "auto", "-j4")


@pytest.fixture
def card(tree):
    """One GPU of 16 GiB."""
    tree.use_gpus(1)
    tree.module("gpu.py", GPU)
    tree.rule("gpus = 1")
    return tree


@pytest.mark.parametrize("nvml", ["", "container"])
def test_small_samples_share_a_gpu(card, nvml):
    for name in "abcd":
        card.write(f"{name}.py", "import gpu\ngpu.allocate(1)\ngpu.meet(4)")
    for _ in ("unknown", "known"):
        (card.scratch / "met").unlink(missing_ok=True)
        assert set(card.run(*AUTO, env={"STAND_IN_NVML": nvml}).verdicts().values()) == {"passed"}


def test_a_sample_that_runs_out_of_memory_beside_another_runs_again_alone_and_that_is_remembered(card):
    refused = card.scratch / "refused"
    card.write("a.py", f"import gpu, os\ngpu.allocate(3)\ngpu.meet(2)\ngpu.wait(lambda: os.path.exists('{refused}'))")
    card.write("b.py", "import gpu\ngpu.meet(2)\ngpu.allocate(14)")
    run = card.run(*AUTO)
    assert run.verdicts() == {"a.py": "passed", "b.py": "passed"} and run["b.py"]["attempts"] == 1
    assert card.run(*AUTO).code == 0 and refused.read_text() == "b.py "


def test_stored_peaks_keep_large_samples_apart(card):
    for name in "abc":
        card.write(f"{name}.py", "import gpu\ngpu.allocate(9)")
        assert card.run(f"{name}.py", *AUTO[1:]).code == 0
    assert card.run(*AUTO).code == 0 and not (card.scratch / "refused").exists()


def test_a_sample_that_does_not_fit_alone_fails_and_so_does_a_bug(card):
    card.write("greedy.py", "import gpu\ngpu.meet(2)\ngpu.allocate(17)")
    card.write("wrong.py", "import gpu\ngpu.meet(2)\nopen(gpu.scratch + '/ran', 'a').write('wrong ')\nassert 0")
    run = card.run(*AUTO)
    assert [sample["status"] for sample in run.samples.values()] == ["failed"] * 2 and card.ran() == ["wrong"]


def test_without_nvml_nothing_is_shared_and_the_run_says_so(card):
    for name in "abc":
        card.write(f"{name}.py", "import gpu\ngpu.allocate(9)")
    run = card.run(*AUTO, env={"STAND_IN_NVML": "broken"})
    assert run.code == 0 and not (card.scratch / "refused").exists()
    assert "auto shared no GPU" in run.out + run.err


@pytest.mark.parametrize("nvml", ["", "persistent"])
def test_the_driver_is_kept_initialised_unless_it_is_persistent(card, nvml):
    card.shell("a.sh", "await_file $SCRATCH/go")
    runner = card.start(".", env={"STAND_IN_NVML": nvml})
    noted = card.scratch / "ledger.pid"
    holder = Path("/proc", wait_for(lambda: noted.exists() and noted.read_text().strip()))
    if nvml == "persistent":
        wait_for(lambda: not holder.exists())
    else:
        wait_for(lambda: (holder / "stat").read_text().rpartition(") ")[2][0] == "S")
    card.touch("go")
    assert runner.wait().code == 0 and not holder.exists()
