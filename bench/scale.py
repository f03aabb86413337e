"""How the runner's own cost grows with the number of samples and the size of the machine."""

import subprocess
from pathlib import Path

from .measure import BUILD, RUNNER, Command, check, race
from .speed import SCIPY


def listing(folder: Path, rounds: int) -> bool:
    """`list` over 100,000 scripts of 1 KB in 1,000 folders"""
    filler = "\n\ndef step(x):\n    # one step of the iteration\n    return [value * 2 for value in x]\n" * 10
    for number in range(100_000):
        path = folder / f"samples/{number // 100}/s{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SCIPY[number % len(SCIPY)].format(n=number) + filler)
    commands = {
        "list": Command([RUNNER, "list", "samples"], folder),
        "find and cat": Command(["find", "samples", "-type", "f", "-exec", "cat", "{}", "+"], folder),
    }
    times = race(commands, rounds)
    ratio = times["list"] / times["find and cat"]
    print(f"  list {times['list']:.2f} s, find and cat {times['find and cat']:.2f} s: {ratio:.2f}x")
    return check(ratio <= 3, "within 3x of reading every file once")


def schedule(folder: Path, rounds: int) -> bool:
    """the scheduler in simulation, with known durations"""
    return check(
        subprocess.run([BUILD / "bench/schedule"]).returncode == 0,
        "within 10% of the lower bound, and a cluster 90% busy",
    )
