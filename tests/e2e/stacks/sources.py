"""The programs with seeded bugs, and their lines."""

import os
import subprocess

from harness import REPO

FOLDER = REPO / "tests/fixtures/stacks"


def line(file, mark):
    text = (FOLDER / file).read_text().splitlines()
    return next(number for number, words in enumerate(text, 1) if f"@{mark}" in words.split())


def at(file, mark):
    return f"({file}:{line(file, mark)})"


def build(tree, compiler, file, names, *flags):
    """One program under several names. Its source is copied into the tree, where no sample is looked for."""
    source = tree.write(f".src/{file}", (FOLDER / file).read_bytes())
    first, *others = (tree / name for name in names)
    subprocess.run([compiler, source.name, "-o", first, "-pthread", *flags], check=True, cwd=source.parent)
    for other in others:
        os.link(first, other)


def frames(stack):
    return [(frame["function"], frame["line"]) for frame in stack["frames"]]


BARRIER = "in MPI_Barrier " + at("ranks.c", "barrier")
WRONG_TAG = f"rank 1 in MPI_Recv {at('ranks.c', 'recv')}; ranks 0, 2, 3 {BARRIER}"
