"""Runs clang-tidy and a newer GCC on each C++ unit of build/, unless just that check of just those files has passed."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
BUILD = REPO / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sample-runner-lint")
# Its default version, 14, cannot read GCC 12's <ranges>.
CLANG_TIDY = "clang-tidy-16"
NEWER_GCC = REPO / ".tools/gcc/bin/g++"


@dataclass
class Check:
    argv: list[str]
    inputs: list[str]

    def key(self) -> str:
        words = [*self.argv, output_of(self.argv[0], "--version"), *map(digest_of, self.inputs)]
        return hashlib.sha256("\0".join(words).encode()).hexdigest()

    def run(self) -> bool:
        mark = PASSED / self.key()
        if mark.exists():
            return True
        done = subprocess.run(self.argv, cwd=BUILD, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode != 0:
            print(re.sub(r".* warnings? generated\.\n", "", done.stdout), flush=True)
            return False
        mark.touch()
        return True


@functools.cache
def output_of(*argv: str) -> str:
    return subprocess.run(argv, cwd=BUILD, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def digest_of(path: str) -> str:
    return hashlib.sha256((BUILD / path).read_bytes()).hexdigest()


def included_files() -> dict[str, list[str]]:
    """For each object file that has been built, what the compiler read."""
    records = (record.splitlines() for record in output_of("ninja", "-t", "deps").split("\n\n") if record.strip())
    return {lines[0].partition(": #deps")[0]: [line.strip() for line in lines[1:]] for lines in records}


def checks() -> Iterator[Check]:
    includes = included_files()
    # A unit with a precompiled header does not list what that holds.
    precompiled = [path for name, paths in includes.items() if name.endswith(".gch") for path in paths]
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(unit["file"])
        if source.suffix != ".cpp" or source.is_relative_to(BUILD) or source.is_relative_to(REPO / "tests/fixtures"):
            continue
        # clang-tidy cannot read GCC's precompiled header.
        command = re.sub(r" -Winvalid-pch -include \S+| -Wno-restrict", "", unit["command"])
        *flags, _, target, _, _ = shlex.split(command)[1:]
        inputs = includes.get(os.path.relpath(Path(unit["directory"], target), BUILD))
        if not inputs:  # the default build leaves it out, so any header of the project may be among its inputs
            inputs = [str(source), *sorted(map(str, (REPO / "runner").rglob("*.hpp"))), *precompiled]
        elif "-Winvalid-pch" in unit["command"]:
            inputs = [path for path in inputs if not path.endswith(".gch")] + precompiled
        yield Check([CLANG_TIDY, "--quiet", str(source), "--", *flags], [*inputs, str(REPO / ".clang-tidy")])
        if NEWER_GCC.exists():
            # Its headers include less of one another. The checks are those that Ubuntu turns on.
            system = ["--sysroot=/", "-idirafter", "/usr/include/" + output_of("g++", "-print-multiarch").strip()]
            yield Check([str(NEWER_GCC), *system, "-D_FORTIFY_SOURCE=3", "-fsyntax-only", *flags, str(source)], inputs)


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    if not NEWER_GCC.exists():
        print("skipped: a newer GCC is not installed")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(Check.run, list(checks())))
    return 0 if all(results) else 1


sys.exit(main())
