"""Times commands and samples their memory."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
RUNNER = str(BUILD / "bin" / "sample-runner")

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "XDG_"))} | {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "MPLBACKEND": "Agg",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


@dataclass
class Command:
    argv: list[str]
    folder: Path
    exit_code: int | None = 0  # None if any will do

    def start(self) -> "subprocess.Popen[bytes]":
        (self.folder / ".home").mkdir(exist_ok=True)
        environment = ENVIRONMENT | {"HOME": str(self.folder / ".home")}
        errors = subprocess.DEVNULL if self.exit_code is None else None
        return subprocess.Popen(self.argv, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors)

    def forget(self) -> None:
        """Removes what any of the tools remembers, so that the next run is a first run."""
        for name in (".home", ".sample-runner", "Testing", "Output", ".pytest_cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / ".lit_test_times.txt").unlink(missing_ok=True)

    def seconds(self) -> float:
        began = time.perf_counter()
        if self.exit_code not in (self.start().wait(), None):
            raise RuntimeError(f"{' '.join(self.argv)} failed")
        return time.perf_counter() - began

    def peak_of_family(self) -> float:
        """MB, of the command and all below it, with shared pages counted once. Sampling slows it: do not time it."""
        process = self.start()
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, sum(megabytes(pid, "smaps_rollup", "Pss") for pid in family(process.pid)))
            time.sleep(0.02)
        return peak

    def seconds_and_peak(self) -> tuple[float, float]:
        """The peak is in MB resident, of the command's own process."""
        began = time.perf_counter()
        process = self.start()
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid, "status", "VmHWM"))
            time.sleep(0.002)
        if process.returncode != self.exit_code:
            raise RuntimeError(f"{' '.join(self.argv)} failed")
        return time.perf_counter() - began, peak


def megabytes(pid: int, file: str, field: str) -> float:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/{file}").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1]) * 1024 / 1e6
    return 0


def family(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for stat in (Path("/proc", name, "stat") for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            children.setdefault(int(stat.read_text().rpartition(")")[2].split()[1]), []).append(int(stat.parent.name))
    found = [root]
    for pid in found:
        found += children.get(pid, [])
    return found


def race(commands: dict[str, Command], rounds: int) -> dict[str, float]:
    """Median seconds of each. They take turns, so that a slow spell of the machine hits them alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            command.forget()
            times[name].append(command.seconds())
    return {name: statistics.median(taken) for name, taken in times.items()}


def last_results(folder: Path) -> list[dict[str, Any]]:
    """Of the samples that the runner has last run in `folder`."""
    report = subprocess.run([RUNNER, "report", "--json", "-"], cwd=folder, capture_output=True, check=False).stdout
    return list(json.loads(report)["samples"])


def check(met: bool, text: str) -> bool:
    print(f"  {'met' if met else 'MISSED'}: {text}", flush=True)
    return met
