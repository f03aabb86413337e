"""Sets the same commands up for each of the tools that sample-runner is compared with."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from .measure import RUNNER, Command

HARNESS = """
import subprocess, pytest
@pytest.mark.parametrize("argv", {commands!r})
def test_sample(argv):
    subprocess.run(argv, check=True, capture_output=True)
"""

LIT_CONFIG = """
import os, lit.formats
config.name = "bench"
config.suffixes = [".test"]
config.test_format = lit.formats.ShTest()
config.environment = dict(os.environ)
"""

LEFT_OUT: set[str] = set()


def contenders(
    folder: Path, commands: list[list[str]], ranks: int = 1, flags: Sequence[str] = ()
) -> dict[str, Command]:
    """The runner gets `folder`/samples, the others get `commands`. Each may keep two processes busy."""
    jobs = 2 // ranks
    for name in ("ctest", "lit", "pytest"):
        (folder / name).mkdir()
    tests = ""
    for number, argv in enumerate(commands):
        tests += f"add_test(t{number} {' '.join(map(json.dumps, argv))})\n"
        tests += f"set_tests_properties(t{number} PROPERTIES PROCESSORS {ranks})\n"
        (folder / f"lit/t{number}.test").write_text(f"RUN: {shlex.join(argv)}\n")
    (folder / "ctest/CTestTestfile.cmake").write_text(tests)
    (folder / "lit/lit.cfg").write_text(LIT_CONFIG)
    (folder / "pytest/test_samples.py").write_text(HARNESS.format(commands=commands))
    (folder / "last_words").write_text("".join(f"{argv[-1]}\n" for argv in commands))
    tools = {
        "sample-runner": Command([RUNNER, "samples", "-j2", *flags], folder),
        "CTest": Command(["ctest", "-j2"], folder / "ctest"),
        "lit": Command(["lit", f"-j{jobs}", "."], folder / "lit"),
        "pytest-xdist": Command(["pytest", "-q", f"-n{jobs}"], folder / "pytest"),
        # xargs needs a program to give its words to. For a bare executable, env is the cheapest.
        "xargs": Command(["xargs", f"-P{jobs}", "-n1", "-a", "last_words", *(commands[0][:-1] or ["env"])], folder),
    }
    return {name: command for name, command in tools.items() if name not in LEFT_OUT}
