"""The console and the report formats."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import shutil
import struct
import termios
from xml.etree import ElementTree

import pytest
from harness import wait_for

HOSTILE = b"\xff\xfe\x00\x1b]0;title\x07\x1b[2J ]]> <script>alert(1)</script> \xc2\x9b \xef\xbf\xbe &\"'"


@pytest.fixture(scope="module")
def hostile(new_tree):
    tree = new_tree()
    for name in ("=cmd|x.py", "a\x1b[31m<b>.py", os.fsdecode(b"latin\xe9.py")):
        tree.write(name, f"import os\nos.write(1, {HOSTILE!r})\nos.write(2, {HOSTILE!r})\nos._exit(1)")
    return tree, tree.run(".", "-v", "--junit", "junit.xml", "--csv", "report.csv")


def test_hostile_text_reaches_the_log_unchanged_and_the_console_as_text(hostile):
    _, run = hostile
    assert run.raw_log("=cmd|x.py") == HOSTILE
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffd]", run.out) and "\\x1b[2J" in run.out


def test_hostile_text_leaves_junit_well_formed(hostile):
    cases = ElementTree.parse(hostile[0] / "junit.xml").findall(".//testcase")
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == 3
    for case in cases:
        assert "]]> <script>" in case.find("failure").get("message")
        assert "]]> <script>" in case.find("failure").text and "<script>" in case.find("system-err").text


def test_hostile_text_is_no_formula_in_csv(hostile):
    rows = list(csv.DictReader(io.StringIO((hostile[0] / "report.csv").read_text())))
    assert len(rows) == 3 and rows[0]["id"] == "'=cmd|x.py"


def test_report_rebuilds_the_same_reports(hostile):
    tree, run = hostile
    assert tree.run("report", "--csv", "again.csv").samples == run.samples
    assert (tree / "again.csv").read_bytes().count(b"\r\n") == 4


def test_the_console_of_a_mixed_run(tree):
    tree.shell("a.sh")
    tree.shell("b_2p.sh", 'if [ $OMPI_COMM_WORLD_RANK = 1 ]; then echo "bad shape" >&2; exit 1; fi')
    tree.shell("c_mgpu.sh")
    tree.shell("d_mgpu.sh")
    tree.write("e.py", "import torch")
    text = tree.run(".", "-j1", env={"OMP_NUM_THREADS": None}).out
    for changing, fixed in {
        r"\d+\.\d\ds": "0.00s",
        r"Open MPI .*": "Open MPI",
        r"runs/\S+/logs/(\S+?)\.\w{12}": r"…/\1",
        r"mpiexec .* -n": "mpiexec -n",
    }.items():
        text = re.sub(changing, fixed, text)
    assert text.splitlines() == [
        "5 samples · 1 job · no GPU · Open MPI",
        "SKIP         c_mgpu.sh  needs a GPU, none found",
        "SKIP         d_mgpu.sh  needs a GPU, none found",
        "PASS  0.00s  a.sh",
        "FAIL  0.00s  b_2p.sh    rank 1 of 2: bad shape",
        "SKIP  0.00s  e.py       torch is not installed",
        "",
        "── b_2p.sh, rank 1 ──",
        "bad shape",
        "reason     bad shape (exit code 1)",
        "logs       .sample-runner/…/b_2p.sh.rank1.stderr",
        "reproduce  OMP_NUM_THREADS=1 mpiexec -n 2 ./b_2p.sh",
        "",
        "skipped  2  need a GPU, none found",
        "         1  torch is not installed  → install torch",
        "1 passed, 1 failed, 3 skipped in 0.00s",
    ]


def test_a_report_on_stdout_moves_the_console_to_stderr(tree):
    tree.shell("a.sh")
    run = tree.run(".", "--json", "-")
    sample = json.loads(run.out)["samples"][0]
    assert run.err.splitlines()[-1].startswith("1 passed, 0 failed, 0 skipped")
    fixed = {"status": "passed", "cause": None, "launch": "direct", "ranks": 1, "failed_rank": None, "attempts": 1}
    assert sample.items() >= fixed.items() and sample.keys() >= {"reason", "seconds", "logs", "reproduce"}


def test_junit_holds_a_bounded_part_of_the_output(tree):
    tree.shell("a.sh", "yes | head -c 5000000; exit 1")
    tree.run(".", "--junit", "junit.xml")
    assert 30_000 < (tree / "junit.xml").stat().st_size < 66_000


def test_no_report_holds_the_callers_environment(tree):
    tree.shell("a_2p.sh", "exit 1")
    tree.run(".", "--junit", "r.xml", "--csv", "r.csv", "--json", "r.json", env={"TOKEN": "hunter2"})
    assert not [path for path in tree.path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_echo_and_failures_show_while_the_run_goes_on(tree):
    tree.shell("a_1p.sh", "echo quiet; echo '[ERROR] disk'; await_file $SCRATCH/go")
    tree.shell("b.sh", "exit 1")
    runner = tree.start(".", "-j2", "--echo", r"\[ERROR\]")
    wait_for(lambda: "a_1p.sh rank 0 | [ERROR] disk" in runner.output() and "FAIL" in runner.output())
    tree.touch("go")
    assert "quiet" not in runner.wait().out


def test_colour_follows_the_flag(tree):
    tree.shell("a.sh")
    assert "\x1b" not in tree.run().out
    assert "\x1b[32mPASS" in tree.run(".", "--color", "always").out


@pytest.mark.parametrize("columns", [24, 200])
def test_a_terminal_gets_a_progress_line_that_fits(tree, columns):
    tree.shell("a_rather_long_name_for_a_sample.sh", "await_file $SCRATCH/go")
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    runner = tree.start(".", stdout=device, env={"TERM": "xterm", "NO_COLOR": "1"})
    shown = b""
    while b"[0/1] a_r" not in shown:
        shown += os.read(screen, 4096)
    tree.touch("go")
    while b"1 passed" not in shown:
        shown += os.read(screen, 4096)
    runner.wait()
    os.close(screen)
    os.close(device)
    lines = re.findall(r"\[\d/1\][^\r]*", shown.decode())
    assert all(len(line) < columns for line in lines) and ("sample.sh" in lines[0]) == (columns == 200)
    assert b"\x1b[32m" not in shown


@pytest.mark.parametrize("name", ["a.py", "b.sh", "c.cu", "sample-runner.toml", "d"])
def test_a_report_never_overwrites_a_sample_or_a_config(tree, name):
    for file in ("a.py", "c.cu", "sample-runner.toml"):
        tree.write(file, "\n# mine")
    tree.shell("b.sh")
    shutil.copy("/bin/true", tree / "d")
    before = (tree / name).read_bytes()
    run = tree.run("--junit", name, ".")
    assert (run.code, (tree / name).read_bytes()) == (2, before) and "would overwrite" in run.err


def test_junit_splits_ids_by_their_parts_and_keeps_to_the_xunit_schema(tree):
    tree.shell("x::y/a[1].sh", "exit 77")
    tree.shell("b.sh")
    tree.rule('runs = [{ name = "in/out" }, { name = "std::map" }]', "b.sh")
    for args in (["."], ["report"]):
        tree.run(*args, "--junit", "r.xml")
        root = ElementTree.parse(tree / "r.xml").getroot()
        assert [(case.get("classname"), case.get("name")) for case in root.iter("testcase")] == [
            (".", "b.sh[in/out]"),
            (".", "b.sh[std::map]"),
            ("x::y", "a[1].sh"),
        ]
        assert set(root.attrib) == {"name", "time", "tests", "failures", "errors"} and root[0].get("skipped") == "1"


def test_junit_has_what_gitlab_reads(tree):
    tree.shell("ex/bad.sh", "echo the mesh has no cells; echo giving up >&2; exit 3")
    tree.run("ex", "--junit", tree.scratch / "junit.xml")
    case = ElementTree.parse(tree.scratch / "junit.xml").find(".//testcase")
    assert case.get("file") == "ex/bad.sh" and "the mesh has no cells" in case.find("failure").text
