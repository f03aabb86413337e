"""Verdicts and times while the runner is paused, held up or not listened to."""

import json
import os
import pty
import resource
import signal
import subprocess

import pytest
from harness import IS_SANITIZED, RUNNER, is_stopped, outlast, wait_for

TIMEOUT = 4
# It writes down its process id, and ends when it is told to.
WAITS = (
    "echo $$ >$SCRATCH/new$$; mv $SCRATCH/new$$ $SCRATCH/up-$(basename $0)-$$; await_file $SCRATCH/go-$(basename $0)"
)


def await_samples(tree, count):
    wait_for(lambda: len(list(tree.scratch.glob("up-*"))) == count)
    return [int(path.read_text()) for path in tree.scratch.glob("up-*")]


def test_samples_stop_with_the_runner_and_the_pause_is_no_part_of_their_time(tree):
    for name in ("healthy.sh", "ranks_2p.sh", "overruns.sh"):
        tree.shell(name, WAITS)
    tree.write(
        "script.py", f"import os\nos.system({'await_file() { while [ ! -e $1 ]; do sleep 0.01; done; }; ' + WAITS!r})"
    )
    runner = tree.start(".", "-j5", "--timeout", TIMEOUT * 2)
    pids = [*await_samples(tree, 5), runner.process.pid]
    runner.signal(signal.SIGTSTP)
    wait_for(lambda: all(map(is_stopped, pids)))
    for name in ("healthy.sh", "ranks_2p.sh", "sh"):
        tree.touch(f"go-{name}")
    outlast(TIMEOUT * 2 + 0.5)
    assert all(map(is_stopped, pids))
    runner.signal(signal.SIGCONT)
    run = runner.wait()
    assert list(run.verdicts().values()) == ["passed", "failed timeout", "passed", "passed"]
    assert run["healthy.sh"]["seconds"] < TIMEOUT * 2 <= run["overruns.sh"]["seconds"]


def test_ctrl_z_and_fg_in_a_shell(tree):
    tree.shell("a.sh", WAITS)
    master, terminal = pty.openpty()
    script = f"{RUNNER} . --json r.json; touch $SCRATCH/stopped; read line; fg"
    shell = tree.start_command("setsid", "--ctty", "--wait", "bash", "-mc", script, stdin=terminal, stderr=terminal)
    (sample,) = await_samples(tree, 1)
    os.write(master, b"\x1a")
    tree.await_file("stopped")
    wait_for(lambda: is_stopped(sample))
    tree.touch("go-a.sh")
    os.write(master, b"\n")
    assert shell.wait().code == 0
    for fd in (master, terminal):
        os.close(fd)


def test_a_runner_that_is_killed_while_paused_leaves_nothing(tree):
    tree.shell("a.sh", WAITS)
    runner = tree.start(".")
    pids = [*await_samples(tree, 1), runner.process.pid]
    runner.signal(signal.SIGTSTP)
    wait_for(lambda: all(map(is_stopped, pids)))
    runner.signal(signal.SIGKILL)
    assert runner.wait().code == -signal.SIGKILL
    wait_for(lambda: not tree.processes())


def test_while_only_the_runner_is_stopped_samples_keep_their_true_times(tree):
    for name in ("healthy.sh", "overruns.sh"):
        tree.shell(name, WAITS)
    tree.shell("blocked.sh", WAITS + "; head -c 1000000 /dev/zero")
    runner = tree.start(".", "-j3", "--timeout", TIMEOUT)
    await_samples(tree, 3)
    runner.signal(signal.SIGSTOP)
    wait_for(lambda: is_stopped(runner.process.pid))
    for name in ("healthy.sh", "blocked.sh"):
        tree.touch(f"go-{name}")
    outlast(TIMEOUT + 0.5)
    tree.touch("go-overruns.sh")
    wait_for(lambda: not any(b"overruns" in command for command in tree.processes().values()))
    runner.signal(signal.SIGCONT)
    run = runner.wait()
    assert run.verdicts() == {"blocked.sh": "passed", "healthy.sh": "passed", "overruns.sh": "failed timeout"}
    assert run["healthy.sh"]["seconds"] < TIMEOUT < run["overruns.sh"]["seconds"]


LINES = 300_000


@pytest.fixture
def unread(tree):
    """Starts the runner with a console that nobody reads, and a sample that prints more than its memory is to hold."""
    tree.shell("chatty.sh", f"seq {LINES}; touch $SCRATCH/printed")

    def start(*flags):
        runner = tree.start(
            ".", "-v", "-j2", "--junit", "r.xml", *flags, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        tree.await_file("printed")
        return runner

    return start


def test_supervision_goes_on_and_files_are_written_while_the_console_is_not_read(tree, unread):
    tree.shell("hangs.sh", WAITS)
    tree.rule("timeout = 1", "hangs.sh")
    runner = unread()
    wait_for((tree / "r.xml").exists)
    lines = runner.process.communicate()[0].decode().splitlines()
    assert [line.rpartition(" ")[2] for line in lines if line.startswith("chatty.sh |")] == [
        str(n + 1) for n in range(LINES)
    ]
    run = runner.wait()
    assert run.verdicts() == {"chatty.sh": "passed", "hangs.sh": "failed timeout"} and run["hangs.sh"]["seconds"] >= 1


@pytest.mark.parametrize("flags", [[], ["--csv", "-"]], ids=["console", "report"])
@pytest.mark.parametrize("is_over", [False, True], ids=["running", "over"])
def test_a_signal_ends_a_run_whose_output_is_not_read(tree, unread, flags, is_over):
    tree.shell("other.sh", "" if is_over else WAITS)
    runner = unread(*flags)
    if is_over:
        wait_for((tree / "r.xml").exists)
    runner.signal(signal.SIGTERM)
    run = runner.wait()
    runner.process.stdout.close()
    assert run.code == 128 + signal.SIGTERM and run.verdict("other.sh") == ("passed" if is_over else "not_run")


def test_a_report_that_cannot_be_written_costs_no_other(tree):
    tree.shell("a.sh", "rmdir $PWD/gone")
    run = tree.run(".", "--json", "gone/r.json", "--csv", "r.csv")
    assert run.code == 3 and "gone/r.json" in run.err and "a.sh,passed" in (tree / "r.csv").read_text()


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer reserves terabytes")
@pytest.mark.parametrize(("megabytes", "code"), [(200, 1), (60, 3)])
@pytest.mark.parametrize("rule", ["", "compare = true"])
def test_a_large_golden_mismatch_under_a_memory_limit_still_gives_reports(tree, megabytes, code, rule):
    tree.shell("a.sh")
    tree.shell("large.sh", "yes 1 | head -c 30000000")
    tree.write("large.txt", b"1\n" * 14_999_999 + b"2\n")
    tree.rule(f"golden = 'large.txt'\n{rule}", "large.sh")
    limit = (megabytes << 20, megabytes << 20)
    run = tree.run(".", "-j1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))
    assert (run.code, run.verdict("a.sh")) == (code, "passed")
    assert run.verdict("large.sh") == ("failed output" if code == 1 else "not_run")
    assert rule or code != 1 or "at line 15000000" in run["large.sh"]["reason"]


def test_markup_in_many_logs_reaches_the_page_whole(tree):
    for number in range(50):
        tree.shell(f"s{number}.sh", "yes '<<</b><' | head -c 8000; exit 1")
    tree.run(".", "--html", "r.html")
    page = (tree / "r.html").read_text()
    logs = [json.loads(line.strip().rstrip(","))["logs"] for line in page.splitlines() if line.startswith('  {"id"')]
    assert [log["text"] for (log,) in logs] == ["<<</b><\n" * 1000] * 50
