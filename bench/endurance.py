"""The runner under samples, and users, that treat it badly."""

import contextlib
import json
import os
import random
import subprocess
import time
from pathlib import Path
from typing import Any

from .measure import BUILD, ENVIRONMENT, RUNNER, Command, check


def write_shell(path: Path, body: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def marked(folder: Path) -> dict[str, str]:
    """An environment whose processes and temporary files can be found afterwards."""
    (folder / "tmp").mkdir(exist_ok=True)
    return ENVIRONMENT | {"BENCH_FOLDER": str(folder), "TMPDIR": str(folder / "tmp")}


def leftovers(folder: Path, shared_memory_before: set[str]) -> list[str]:
    found = os.listdir(folder / "tmp") + list(set(os.listdir("/dev/shm")) - shared_memory_before)
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"BENCH_FOLDER={folder}".encode() in (process / "environ").read_bytes():
                found.append(str(process))
    return found


def report_of(folder: Path, *arguments: str) -> Any:
    argv = [RUNNER, *arguments, "--json", "-"]
    return json.loads(subprocess.run(argv, cwd=folder, env=marked(folder), capture_output=True).stdout or "{}")


def flood(folder: Path, rounds: int) -> bool:
    """a sample writes 2 GB, as lines and as one endless line, while its output is searched"""
    write_shell(folder / "samples/lines.sh", "yes 'step done' | head -c 2000000000")
    write_shell(folder / "samples/endless.sh", "head -c 2000000000 /dev/zero")
    (folder / "sample-runner.toml").write_text("[[sample]]\nmatch = '*.sh'\nreject_output = ['NaN']\n")
    peak = Command([RUNNER, "samples"], folder).seconds_and_peak()[1]
    passed = report_of(folder, "report")["summary"]["passed"]
    return check(peak < 30 and passed == 2, f"under 30 MB resident: {peak:.1f} MB")


def raising_rank(folder: Path, rounds: int) -> bool:
    """one of four ranks raises while the others wait in a barrier"""
    (folder / "raises_4p.py").write_text(
        "import time\nfrom mpi4py import MPI\n"
        "if MPI.COMM_WORLD.rank == 2:\n    raise ValueError(time.time())\nMPI.COMM_WORLD.Barrier()\n"
    )
    delays = []
    for _ in range(5 * rounds):
        reason = report_of(folder, ".")["samples"][0]["reason"]
        delays.append(time.time() - float(reason.split()[-1]))
    return check(max(delays) < 3, f"from the exception to the runner's exit in 3 s: {max(delays):.2f} s at worst")


def soak(folder: Path, rounds: int) -> bool:
    """500 short MPI samples, half compiled and half Python, at -j8"""
    before = set(os.listdir("/dev/shm"))
    (folder / "samples").mkdir()
    for number in range(250):
        (folder / f"samples/c{number}").symlink_to(BUILD / "libexec/sample-runner/check-mpi")
        script = "from mpi4py import MPI\nassert MPI.COMM_WORLD.allreduce(1) == 2\n"
        (folder / f"samples/p{number}.py").write_text(script)
    report = report_of(folder, "samples", "-j8")
    left = leftovers(folder, before)
    for sample in report["samples"]:
        if sample["status"] != "passed":
            print(f"  {sample['id']}: {sample['reason']}")
    passed = report["summary"]["passed"]
    return check(passed == 500 and not left, f"{passed} passed in {report['seconds']:.0f} s; left behind: {left}")


def kills(folder: Path, rounds: int) -> bool:
    """the runner gets SIGKILL at 50 random moments, and is resumed each time"""
    before = set(os.listdir("/dev/shm"))
    starts = folder / "starts"
    for number in range(400):
        name = f"s{number}{'_2p' if number % 10 == 0 else ''}"
        write_shell(folder / f"samples/{name}.sh", f"echo samples/{name}.sh >>{starts}; sleep 0.05")
        script = f"import time\nopen('{starts}', 'a').write('samples/{name}.py\\n')\ntime.sleep(0.05)\n"
        (folder / f"samples/{name}.py").write_text(script)
    chance = random.Random(1)
    finished: set[str] = set()
    lost = repeated = landed = 0
    for kill in range(51):
        starts.write_text("")
        argv = [RUNNER, "samples", "-j2", "--resume"]
        runner = subprocess.Popen(argv, cwd=folder, env=marked(folder), stdout=subprocess.PIPE, text=True)
        if kill < 50:
            time.sleep(chance.uniform(0, 0.8))
            landed += runner.poll() is None
            runner.kill()
        shown = {line.split()[2] for line in runner.communicate()[0].splitlines() if line.startswith("PASS")}
        deadline = time.monotonic() + 10
        while leftovers(folder, before) and time.monotonic() < deadline:
            time.sleep(0.01)
        stored = {s["id"] for s in report_of(folder, "report").get("samples", []) if s["status"] == "passed"}
        lost += len((finished | shown) - stored)
        repeated += len(finished & set(starts.read_text().split()))
        finished |= stored
    left = leftovers(folder, before)
    return check(
        (landed, len(finished), lost, repeated, left) == (50, 800, 0, 0, []),
        f"{landed} kills; {len(finished)} of 800 passed, {lost} verdicts lost, {repeated} rerun; left behind: {left}",
    )
