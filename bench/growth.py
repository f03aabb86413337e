"""Trees of several shapes, each at two sizes ten times apart."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .measure import RUNNER, Command, check
from .speed import write_programs


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if text.startswith("#!"):
        path.chmod(0o755)


def empty_programs(tree: Path, count: int) -> None:
    for program in write_programs(tree, count // 100):
        for copy in range(99):
            os.link(program, f"{program}-{copy}")


def a_rule_each(tree: Path, count: int) -> None:
    names = [f"d{number // 100}/s{number}.py" for number in range(count)]
    for name in names:
        write(tree / "samples" / name, "print(1)\n")
    rules = (f'[[sample]]\nmatch = "{name}"\nargs = ["{number}"]\n' for number, name in enumerate(names))
    write(tree / "samples/sample-runner.toml", "".join(rules))


def shared_modules(tree: Path, count: int) -> None:
    """Half of the scripts lie beside the modules, and each of the others in a folder of its own."""
    modules = count // 5
    for number in range(modules):
        imports = "".join(f"import m{(number * step + 1) % modules}\n" for step in (1, 3, 7))
        write(tree / f"samples/m{number}.py", f"{imports}from typing import T{number}\n")
    for number in range(count):
        folder = f"d{number}/" if number % 2 else ""
        write(tree / f"samples/{folder}s{number}.py", f"import m{number % modules}\nprint(1)\n")


def failures_full_of_markup(tree: Path, count: int) -> None:
    for number in range(count):
        write(tree / f"samples/s{number}.sh", "#!/bin/sh\nyes '<<<<<<<<' | head -c 18000\nexit 1\n")
    Command([RUNNER, "samples"], tree, 1).seconds()


def golden_mismatch(tree: Path, megabytes: int) -> None:
    write(tree / "samples/a.sh", f"#!/bin/sh\nyes 1.5 | head -c {megabytes}000000\n")
    write(tree / "samples/a.txt", "1.5\n" * (megabytes * 250_000 - 1) + "2.5\n")
    write(tree / "samples/sample-runner.toml", '[[sample]]\nmatch = "a.sh"\ngolden = "a.txt"\n')


@dataclass
class Shape:
    name: str
    make: Callable[[Path, int], None]
    size: int  # the larger one
    commands: list[str]
    exit_code: int = 0
    most_seconds: float = float("inf")
    most_megabytes: float = float("inf")


SHAPES = [
    Shape(
        "empty programs",
        empty_programs,
        100_000,
        ["list samples", "run samples", "report --junit - -q", "run samples --resume", "run samples --rerun-failed"],
    ),
    Shape("scripts with a rule each", a_rule_each, 10_000, ["list samples"], 0, 2, 200),
    Shape("scripts that share a fifth as many modules", shared_modules, 5_000, ["list samples"], 0, 2, 200),
    Shape("failures with 18 KB of <", failures_full_of_markup, 1_000, ["report --html page.html"], 1, 2),
    Shape("MB that differ from the golden file", golden_mismatch, 60, ["run samples"], 1, most_megabytes=150),
]


def measure(shape: Shape, folder: Path) -> bool:
    costs: dict[str, list[tuple[float, float]]] = {words: [] for words in shape.commands}
    for size in (shape.size // 10, shape.size):
        tree = folder / str(size)
        tree.mkdir(parents=True)
        shape.make(tree, size)
        for words in shape.commands:
            costs[words].append(Command([RUNNER, *words.split()], tree, shape.exit_code).seconds_and_peak())
    print(f"  {shape.size // 10:,} and {shape.size:,} {shape.name}")
    for words, (small, large) in costs.items():
        print(f"    {words:28}{small[0]:6.2f} s{small[1]:5.0f} MB   {large[0]:6.2f} s{large[1]:5.0f} MB")
    return all(
        large[0] < min(15 * small[0], shape.most_seconds) and large[1] < min(15 * small[1], shape.most_megabytes)
        for small, large in costs.values()
    )


def growth(folder: Path, rounds: int) -> bool:
    """time and memory for trees of several shapes, each at two sizes"""
    missed = [shape.name for number, shape in enumerate(SHAPES) if not measure(shape, folder / str(number))]
    return check(
        not missed, "; ".join(["ten times the size costs less than 15 times as much, within each limit", *missed])
    )
