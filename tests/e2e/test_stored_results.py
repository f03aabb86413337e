"""Each sample's last verdict, as --rerun-failed, --resume, --watch and report see it."""

import csv
import json
import shutil
import signal
import sys
from xml.etree import ElementTree

import pytest
from harness import REPO, wait_for

# Fails while the scratch folder holds a file named for it, so its verdict can change while it does not.
SWITCHED = 'echo "$(basename $0)" >>$SCRATCH/ran; test ! -e "$SCRATCH/break-$(basename $0 .sh)"'
COUNTS = "import os\nprint(os.path.basename(__file__), file=open(os.environ['SCRATCH'] + '/ran', 'a'))\n"


def mend(tree, name):
    (tree.scratch / f"break-{name}").unlink()


@pytest.fixture
def two_fail(tree):
    """ex/a.sh and ex/b.sh have failed, and ex/c.sh has passed."""
    for name in "abc":
        tree.shell(f"ex/{name}.sh", SWITCHED)
    for name in "ab":
        tree.touch(f"break-{name}")
    assert tree.run("ex").code == 1
    tree.ran()
    return tree


def watch_one_round(tree):
    runner = tree.start("ex", "-k", "a.sh", "--watch")
    wait_for(lambda: "watching for changes" in runner.output())
    runner.signal(signal.SIGINT)
    runner.wait()


NARROWER_RUNS = {
    "narrowed rerun": lambda tree: tree.run("--rerun-failed", "-k", "a.sh"),
    "rerun with an exclusion": lambda tree: tree.run("ex", "--rerun-failed", "--exclude", "b.sh"),
    "narrowed run": lambda tree: tree.run("ex", "-k", "a.sh"),
    "one id": lambda tree: tree.run("ex", "--only", "ex/a.sh"),
    "one file": lambda tree: tree.run("ex/a.sh"),
    "watch": watch_one_round,
    "pruning": lambda tree: [tree.run("ex", "-k", "a.sh") for _ in range(23)],
    "another folder": lambda tree: tree.run(".", "-k", "a.sh", "--results", "../.sample-runner", cwd=tree / "ex"),
}


@pytest.mark.parametrize("between", NARROWER_RUNS)
@pytest.mark.parametrize("paths", [[], ["ex"]])
def test_a_failure_outlives_runs_that_do_not_cover_it(two_fail, between, paths):
    mend(two_fail, "a")
    NARROWER_RUNS[between](two_fail)
    two_fail.ran()
    report = two_fail.run("report")
    assert report.code == 1 and list(report.verdicts().values()) == ["passed", "failed exit", "passed"]
    assert (two_fail.run(*paths, "--rerun-failed").code, two_fail.ran()) == (1, ["b.sh"])
    mend(two_fail, "b")
    assert two_fail.run(*paths, "--rerun-failed").code == 0
    assert two_fail.run("report").report["summary"] == {"passed": 3, "failed": 0, "skipped": 0, "not_run": 0}


def test_a_failure_outlives_a_run_of_one_file_and_a_run_that_stopped_early(two_fail):
    two_fail.write(
        ".sample-runner/durations.tsv", "# sample-runner durations, format 1\n9\tex/a.sh\n1\tex/b.sh\n1\tex/c.sh\n"
    )
    assert two_fail.run("ex", "-j1", "--fail-fast").verdict("ex/b.sh") == "not_run"
    mend(two_fail, "a")
    assert two_fail.run("ex/a.sh").code == 0
    assert two_fail.run("report").verdict("ex/b.sh") == "failed exit"
    assert two_fail.run("ex", "--rerun-failed").verdicts() == {"ex/b.sh": "failed exit"}


def test_resuming_a_narrowed_rerun_reports_the_whole(two_fail):
    mend(two_fail, "a")
    two_fail.run("--rerun-failed", "-k", "a.sh")
    two_fail.ran()
    run = two_fail.run("--resume")
    assert (run.code, len(run.samples), two_fail.ran()) == (1, 3, [])
    assert two_fail.run("report", ".sample-runner/latest").verdicts() == run.verdicts()


def test_a_recalled_selection_does_not_bring_in_samples_that_never_ran(tree):
    for name in "ab":
        tree.shell(f"{name}.sh", SWITCHED)
    tree.touch("break-a")
    tree.run(".", "-k", "a.sh")
    assert [list(tree.run("--rerun-failed").samples) for _ in range(2)] == [["a.sh"]] * 2
    mend(tree, "a")
    assert tree.run("--rerun-failed").verdicts() == {"a.sh": "passed"}


def test_a_rerun_goes_on_to_samples_that_never_ran_once_the_failures_pass(tree):
    for name in "abc":
        tree.shell(f"{name}.sh", SWITCHED)
        tree.touch(f"break-{name}")
    tree.run(".", "-k", "b.sh")
    assert tree.run(".", "--rerun-failed").verdicts() == {"b.sh": "failed exit"}
    tree.ran()
    for name in "bc":
        mend(tree, name)
    run = tree.run(".", "--rerun-failed")
    assert (run.code, tree.ran()) == (1, ["a.sh", "b.sh", "c.sh"])
    assert (
        run.verdicts() == tree.run("report").verdicts() == {"a.sh": "failed exit", "b.sh": "passed", "c.sh": "passed"}
    )


@pytest.mark.parametrize("flag", ["--rerun-failed", "--resume"])
@pytest.mark.parametrize("paths", [[], ["../link"]])
def test_verdicts_hold_from_another_folder_and_through_a_link(two_fail, flag, paths):
    (two_fail / "link").symlink_to("ex")
    (two_fail / "elsewhere").mkdir()
    run = two_fail.run(*paths, flag, "--results", "../.sample-runner", cwd=two_fail / "elsewhere")
    assert run.report["summary"]["failed"] == 2
    assert two_fail.ran() == (["a.sh", "b.sh"] if flag == "--rerun-failed" else [])
    assert two_fail.run("report").report["summary"] == {"passed": 1, "failed": 2, "skipped": 0, "not_run": 0}


@pytest.mark.parametrize("later_runs", [0, 12])
def test_results_that_were_copied_with_their_tree_are_those_of_the_copy(two_fail, later_runs):
    for _ in range(later_runs):
        two_fail.run("ex", "-k", "c.sh")
    copy = shutil.copytree(two_fail.path, two_fail.scratch / "copy", symlinks=True)
    shutil.rmtree(two_fail / "ex")
    two_fail.run("ex", "-k", "c.sh", cwd=copy)
    assert two_fail.run("report", cwd=copy).report["summary"] == {"passed": 1, "failed": 2, "skipped": 0, "not_run": 0}
    assert list(two_fail.run("--rerun-failed", cwd=copy).samples) == ["ex/a.sh", "ex/b.sh"]


@pytest.mark.parametrize("args", [["other"], ["ex", "--label", "new"]])
def test_a_rerun_that_nothing_stored_covers_is_no_success(two_fail, args):
    two_fail.shell("other/a.sh")
    run = two_fail.run(*args, "--rerun-failed")
    assert run.code == 2 and "no stored verdict" in run.err


def test_a_deleted_sample_leaves_the_report(two_fail):
    for name in "ab":
        (two_fail / f"ex/{name}.sh").unlink()
    assert two_fail.run("--rerun-failed").code == 0
    assert two_fail.run("report").verdicts() == {"ex/c.sh": "passed"}


def test_a_pruned_verdict_is_whole_but_for_its_logs(tree):
    tree.write("ex/a.py", "raise ValueError('bad\\tshape')")
    tree.shell("ex/b.sh")
    before = tree.run("ex")["ex/a.py"]
    for _ in range(12):
        tree.run("ex", "-k", "b.sh")
    assert tree.run("report")["ex/a.py"] == {**before, "logs": []}
    assert "2 of 2 already have a verdict" in tree.run("ex", "--resume").out


@pytest.mark.parametrize(
    "damage", [lambda text: text[: text.rindex("failed")], lambda text: text.replace("format 1", "format 2")]
)
def test_a_damaged_archive_is_no_success(two_fail, damage):
    for _ in range(12):
        two_fail.run("ex", "-k", "c.sh")
    archive = two_fail / ".sample-runner/verdicts.tsv"
    archive.write_text(damage(archive.read_text()))
    run = two_fail.run("report")
    assert run.code != 0 and "verdicts.tsv" in run.out + run.err
    assert two_fail.run("ex", "-k", "c.sh").code == 0


@pytest.mark.parametrize("folders", [["one", "one"], ["one", "two"]], ids=["shared", "apart"])
def test_reruns_are_laid_over_their_shard(tree, folders):
    for name in "abcd":
        tree.shell(f"{name}.sh", "exit 1" if name in "ab" else "")

    def run_shards(*flags):
        return [
            tree.run(".", "--shard", f"{k}/2", "--results", folder, *flags).code for k, folder in enumerate(folders, 1)
        ]

    assert run_shards() == [1, 1]
    tree.shell("a.sh")
    assert run_shards("--rerun-failed") == [0, 1]
    assert list(tree.run("report", *set(folders)).verdicts().values()) == ["passed", "failed exit", "passed", "passed"]
    tree.shell("b.sh")
    assert run_shards("--rerun-failed") == [0, 0]
    whole = tree.run("report", *set(folders))
    assert (whole.code, len(whole.samples)) == (0, 4)


def test_a_narrowed_run_does_not_hide_a_missing_shard(tree):
    for name in "ab":
        tree.shell(f"{name}.sh")
    tree.run(".", "--shard", "1/2")
    assert tree.run(".", "--shard", "2/2", "--rerun-failed").code == 2
    tree.run(".", "-k", "a.sh")
    assert tree.run("report").verdicts() == {"a.sh": "passed", "b.sh": "not_run"}


LIBRARY = "int answer(void) { return %d; }"


@pytest.fixture
def dependent(tree):
    """Samples that each rest on one thing outside their own file."""
    tree.write("ex/golden.py", COUNTS + "print(1)")
    tree.write("ex/golden.txt", "1\n")
    tree.rule("golden = 'ex/golden.txt'", "golden.py")
    tree.write("ex/argument.py", COUNTS)
    tree.write("data/mesh/part0", "1")
    tree.rule("args = ['--mesh=../data/mesh']", "argument.py")
    tree.write("ex/opens.py", COUNTS + "open('input.dat').close()")
    tree.write("ex/input.dat", "1")
    tree.write("ex/spaced.py", COUNTS + f"open('my data[1]'); open({str(tree.write(tree.scratch / 'far', '1'))!r})")
    tree.write("ex/my data[1]", "1")
    tree.write("ex/fills.py", COUNTS + "import sys\nopen(sys.argv[1] + '/' + sys.argv[2], 'a').write('more')")
    tree.write("ex/out/old")
    tree.rule("runs = [{ args = ['out', 'x'] }, { args = ['out', 'y'] }]", "fills.py")
    tree.write("ex/writes.py", COUNTS + "open('output.dat', 'a').write('more')")
    tree.write("ex/deep/helped.py", COUNTS + "import _helper")
    tree.write("ex/_helper.py", "x = 1")
    tree.module("mylib/__init__.py", "from . import part")
    tree.module("mylib/part.py", "x = 1")
    tree.write("ex/imports.py", "import mylib\n" + COUNTS)
    tree.write("ex/imports_too.py", "import mylib\n" + COUNTS)
    tree.module("late.py", "x = 1")
    tree.write("ex/imports_late.py", COUNTS + "__import__('la' + 'te')")
    opened = tree.library(tree.scratch / "libopened.so", LIBRARY % 1)
    tree.write("ex/dlopens.py", COUNTS + f"import ctypes\nctypes.CDLL({str(opened)!r})")
    tree.library(tree.scratch / "libinner.so", LIBRARY % 1)
    linking = [f"-L{tree.scratch}", f"-Wl,-rpath,{tree.scratch}"]
    tree.library(
        tree.scratch / "libouter.so", "int answer(void); int ask(void) { return answer(); }", *linking, "-linner"
    )
    main = '#include <stdlib.h>\nint ask(void); int main(void) { ask(); return system("echo links >>$SCRATCH/ran"); }'
    tree.compile("ex/links", main, *linking, "-louter")
    tree.shell("ex/sources.sh", '. "$(dirname $0)/common.inc"; ' + SWITCHED)
    tree.write("ex/common.inc", "x=1")
    return tree


CHANGES = {
    "golden.py": lambda tree: tree.write("ex/golden.txt", "2\n"),
    "argument.py": lambda tree: tree.write("data/mesh/part0", "2"),
    "opens.py": lambda tree: tree.write("ex/input.dat", "2"),
    "spaced.py": lambda tree: tree.write("ex/my data[1]", "2"),
    "spaced.py ": lambda tree: tree.write(tree.scratch / "far", "2"),
    "helped.py": lambda tree: tree.write("ex/_helper.py", "x = 22"),
    "imports.py imports_too.py": lambda tree: tree.module("mylib/part.py", "x = 22"),
    "imports_late.py": lambda tree: tree.module("late.py", "x = 22"),
    "dlopens.py": lambda tree: tree.library(tree.scratch / "new.so", LIBRARY % 2).replace(
        tree.scratch / "libopened.so"
    ),
    "links": lambda tree: tree.library(tree.scratch / "new.so", LIBRARY % 2).replace(tree.scratch / "libinner.so"),
    "sources.sh": lambda tree: tree.write("ex/common.inc", "x=2"),
}


@pytest.mark.parametrize("mode", ["embedded", "process"])
def test_resume_reruns_just_the_samples_whose_inputs_changed(dependent, mode):
    assert dependent.run("ex", "--python-mode", mode).code == 0
    dependent.ran()
    dependent.run("--resume")
    assert dependent.ran() == []
    for names, change in CHANGES.items():
        change(dependent)
        run = dependent.run("--resume")
        assert dependent.ran() == names.split()
    assert run.report["summary"]["failed"] == 1 and run.verdict("ex/golden.py") == "failed output"


def test_watch_reruns_just_the_samples_whose_inputs_changed(dependent):
    runner = dependent.start("ex", "--watch")
    for rounds, (names, change) in enumerate(CHANGES.items(), 1):
        wait_for(lambda rounds=rounds: runner.output().count("watching for changes") >= rounds)
        dependent.ran()
        change(dependent)
        wait_for(lambda rounds=rounds: runner.output().count("watching for changes") > rounds)
        assert dependent.ran() == names.split()
    runner.signal(signal.SIGINT)
    assert "still failing: 1 other sample" in runner.wait().out


def test_watch_replaces_a_host_that_has_loaded_an_outdated_library(tree):
    library = tree.library(tree.scratch / "libopened.so", LIBRARY % 0)
    tree.module("mylib.py", f"import ctypes\nlibrary = ctypes.CDLL({str(library)!r})")
    for name in "ab":
        tree.write(f"{name}.py", "import mylib\nassert mylib.library.answer() == 0")
    runner = tree.start(".", "--watch")
    wait_for(lambda: "watching for changes" in runner.output())
    tree.library(tree.scratch / "new.so", LIBRARY % 1).replace(library)
    wait_for(lambda: runner.output().count("watching for changes") > 1)
    runner.signal(signal.SIGINT)
    assert runner.wait().verdicts() == {"a.py": "failed exit", "b.py": "failed exit"}


def test_a_library_that_changes_under_a_running_sample_is_not_trusted(tree):
    tree.module("mylib.py", "x = 1")
    tree.write("a.py", COUNTS + "import mylib\nopen(mylib.__file__, 'w').write('raise ValueError')")
    assert tree.run().code == 0
    assert tree.run("--resume").verdict("a.py") == "failed exit"


def test_a_script_that_leaves_without_a_word_is_not_trusted(tree):
    tree.module("mylib.py", "x = 1")
    tree.write("a.py", "import os, mylib\nos._exit(0)")
    assert tree.run().code == 0
    tree.module("mylib.py", "raise ValueError")
    assert tree.run("--resume").verdict("a.py") == "failed exit"


@pytest.mark.parametrize("bug", ["raise ValueError", "def (", "import os; os.abort()"])
def test_a_failure_whose_inputs_are_not_known_is_neither_reused_nor_replaced(tree, bug):
    tree.module("mylib.py", bug)
    tree.write("a.py", "import mylib")
    assert tree.run(".", "--results", "r1").code == 1
    tree.module("mylib.py", "")
    tree.run(".", "--results", "r2")
    assert tree.run("report", "r1", "r2").code == 1
    assert tree.run("--resume", "--results", "r1").code == 0


def test_watch_notices_the_mending_of_a_module_that_did_not_import(tree):
    tree.module("mylib.py", "raise ValueError")
    tree.write("a.py", "import mylib")
    runner = tree.start(".", "--watch")
    wait_for(lambda: "watching for changes" in runner.output())
    tree.module("mylib.py", "")
    wait_for(lambda: "1 passed" in runner.output())
    runner.signal(signal.SIGINT)
    assert runner.wait().code == 130


def test_a_failure_is_not_kept_once_the_file_that_it_lacked_is_there(tree):
    tree.write("a.py", "open('mesh.dat')")
    assert tree.run().code == 1
    tree.write("mesh.dat")
    assert tree.run("--resume").code == 0


def test_an_outdated_pass_does_not_stand_in_for_a_sample_that_was_never_reached(tree):
    tree.module("mylib.py", "x = 1")
    for name in "ab":
        tree.write(f"{name}.py", "import mylib\nassert mylib.x == 1")
    tree.run()
    tree.module("mylib.py", "x = 22")
    (failed,) = (
        name for name, verdict in tree.run(".", "-j1", "--fail-fast").verdicts().items() if "failed" in verdict
    )
    tree.write(failed)
    assert sorted(tree.run("--rerun-failed", "-j2").verdicts()) == ["a.py", "b.py"]
    assert tree.run("report").code == 1


def test_a_sample_that_was_never_reached_can_be_rerun_alone(tree):
    tree.shell("a.sh", "exit 1")
    tree.shell("b.sh")
    tree.run(".", "-j1", "--fail-fast")
    assert tree.run(".", "--rerun-failed", "-k", "b.sh").verdicts() == {"b.sh": "passed"}


def test_a_skip_without_a_run_does_not_clear_a_failure(tree):
    tree.shell("a_2p.sh", SWITCHED)
    tree.touch("break-a_2p")
    tree.run()
    assert tree.run(".", "--no-mpi", "--fail-on-skip", "--results", "other").code == 1
    assert tree.run(".", "--no-mpi", "--results", "other").code == tree.run("report", "other").code == 0
    assert tree.run(".", "--no-mpi").code == 0
    assert legs(tree.run("report")) == [("", "skipped"), ("earlier", "failed")]
    mend(tree, "a_2p")
    assert tree.run(".", "--rerun-failed").verdicts() == tree.run("report").verdicts() == {"a_2p.sh": "passed"}


def test_a_rerun_in_a_shards_own_folder_keeps_to_that_shard(tree):
    for name in "abcd":
        tree.shell(f"{name}.sh", SWITCHED)
    tree.touch("break-a")
    for shard in "12":
        tree.run(".", "--shard", f"{shard}/2", "--results", shard)
    mend(tree, "a")
    assert tree.run("--rerun-failed", "--results", "1").verdicts() == {"a.sh": "passed"}
    assert tree.run("report", "1", "2").code == 0


def test_a_skip_is_not_kept_once_its_module_is_installed(tree):
    tree.module("other.py")
    tree.config("optional = ['extra']")
    tree.write("a.py", "import extra")
    assert tree.run().verdict("a.py") == "skipped missing-module"
    assert "1 of 1 already" in tree.run("--resume").out
    tree.module("extra.py", "raise ValueError")
    assert tree.run("--resume").verdict("a.py") == "failed exit"


@pytest.mark.parametrize(
    "flags", [["--repeat", "2"], ["--fail-on-skip"], ["--timeout", "200"], ["--python-mode", "process"], ["--python"]]
)
def test_resume_under_other_flags_runs_again(tree, bare_python, flags):
    tree.write("a.py", COUNTS)
    tree.run()
    tree.ran()
    tree.run(".", "--resume", "-j1", "-v", "--fail-fast")
    assert tree.ran() == []
    tree.run(".", "--resume", *flags, *[bare_python] * (flags == ["--python"]))
    assert set(tree.ran()) == {"a.py"}


def test_resume_with_another_search_path_runs_again(tree):
    tree.module("mylib.py")
    tree.write("a.py", "import mylib")
    tree.write(tree.scratch / "next/mylib.py", "raise ValueError")
    assert tree.run().code == 0
    assert tree.run("--resume", env={"PYTHONPATH": str(tree.scratch / "next")}).code == 1


def test_an_outdated_pass_does_not_come_back_when_the_resumed_run_is_killed(tree):
    tree.shell("a.sh", "echo 1; test ! -e $SCRATCH/hold || { touch $SCRATCH/up; await_file $SCRATCH/never; }")
    tree.write("a.txt", "1\n")
    tree.rule("golden = 'a.txt'")
    assert tree.run().code == 0
    tree.write("a.txt", "2\n")
    tree.touch("hold")
    runner = tree.start("--resume")
    tree.await_file("up")
    runner.signal(signal.SIGKILL)
    runner.wait()
    wait_for(lambda: not tree.processes())
    assert tree.run("report").verdicts() == {"a.sh": "not_run"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_failure_whose_retry_was_interrupted_makes_the_pass_flaky(tree, number):
    tree.shell("a.sh", "mkdir $SCRATCH/once && { echo broke >&2; exit 1; }; touch $SCRATCH/up; await_file $SCRATCH/go")
    runner = tree.start(".", "--retries", "1")
    tree.await_file("up")
    runner.signal(number)
    runner.wait()
    wait_for(lambda: not tree.processes())
    assert tree.run("report").verdict("a.sh") == "failed exit"
    tree.touch("go")
    run = tree.run("--resume")
    assert (run.verdict("a.sh"), run["a.sh"]["attempts"]) == ("passed flaky", 2) and "broke" in run.log(
        "a.sh", "stderr"
    )


def legs(run):
    return sorted((sample["label"] or "", sample["status"]) for sample in run.report["samples"])


@pytest.fixture
def needs_pytest(tree):
    """Fails under the bare interpreter."""
    tree.write("a.py", "import pytest")
    return tree


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_under_another_python_is_never_hidden(needs_pytest, bare_python, order):
    for folder, python in [("r1", bare_python), ("r2", sys.executable)][::order]:
        needs_pytest.run(".", "--python", python, "--results", folder)
    run = needs_pytest.run("report", "r1", "r2")
    assert (run.code, legs(run)) == (1, [("r1", "failed"), ("r2", "passed")])


def test_nor_is_it_in_one_folder_until_it_passes_there(needs_pytest, bare_python):
    tree = needs_pytest
    tree.run(".", "--python", bare_python)
    assert tree.run().code == tree.run(".", "--rerun-failed").code == 0
    assert legs(tree.run("report")) == [("", "passed"), (f"--python {bare_python}", "failed")]
    tree.module("pytest.py")
    assert tree.run(".", "--python", bare_python, "--rerun-failed").verdicts() == {"a.py": "passed"}
    assert legs(tree.run("report")) == [("", "passed")]


def test_a_later_pass_replaces_a_failure_only_under_the_same_conditions(tree):
    tree.module("mylib.py", "x = 1")
    tree.write("a.py", "import os, mylib\nos.listdir(os.environ['SCRATCH'] + '/there')\nimport pytest")
    tree.run(".", "--results", "r1")
    (tree.scratch / "there").mkdir()
    tree.run(".", "--results", "r2")
    assert legs(tree.run("report", "r1", "r2")) == [("", "passed")]
    tree.module("mylib.py", "x = 22")
    tree.run(".", "--results", "r3")
    assert legs(tree.run("report", "r1", "r3")) == [("r1", "failed"), ("r3", "passed")]


@pytest.mark.parametrize("folders", [["r", "r"], ["r1", "r2"]], ids=["shared", "apart"])
def test_labels_keep_legs_apart_in_every_report(tree, folders):
    tree.shell("ex/a.sh", SWITCHED)
    tree.touch("break-a")
    tree.run("ex", "--label", "cuda <12>", "--results", folders[0])
    mend(tree, "a")
    for _ in range(12):
        tree.run("ex", "--label", "cuda 13", "--results", folders[1])
    run = tree.run("report", *set(folders), "--junit", "r.xml", "--csv", "r.csv", "--html", "r.html")
    assert (run.code, legs(run)) == (1, [("cuda 13", "passed"), ("cuda <12>", "failed")])
    assert "ex/a.sh (cuda <12>)" in run.out and "ex/a.sh (cuda 13)" in (tree / "r.html").read_text()
    cases = ElementTree.parse(tree / "r.xml").iter("testcase")
    assert [case.get("classname") for case in cases] == ["cuda 13: ex", "cuda <12>: ex"]
    assert [row["label"] for row in csv.DictReader((tree / "r.csv").read_text().splitlines())] == [
        "cuda 13",
        "cuda <12>",
    ]
    assert tree.run("--rerun-failed", "--label", "cuda <12>", "--results", folders[0]).verdicts() == {
        "ex/a.sh": "passed"
    }
    assert tree.run("report", *set(folders)).code == 0


def test_one_leg_does_not_fill_a_hole_in_another(tree):
    tree.shell("a.sh", '[ "$OMP_NUM_THREADS" != 2 ] || { touch $SCRATCH/up; await_file $SCRATCH/never; }')
    tree.run(".", "--results", "r1", env={"OMP_NUM_THREADS": "1"})
    runner = tree.start(".", "--results", "r2", env={"OMP_NUM_THREADS": "2"})
    tree.await_file("up")
    runner.signal(signal.SIGTERM)
    runner.wait()
    run = tree.run("report", "r1", "r2")
    assert (run.code, legs(run)) == (1, [("r1", "passed"), ("r2", "not_run")])


def test_each_label_needs_all_of_its_shards(tree):
    for name in "ab":
        tree.shell(f"{name}.sh")
    for label, shard in [("x", "1/2"), ("x", "2/2"), ("y", "1/3"), ("y", "2/3")]:
        tree.run(".", "--label", label, "--shard", shard)
    run = tree.run("report")
    assert run.code == 1 and "shard 3/3 of y is missing" in run.out and len(legs(run)) == 4


def test_runners_that_share_a_folder_lose_no_verdict(tree):
    names = [f"s{number:02}.sh" for number in range(36)]
    for name in names:
        tree.shell(name, "exit 1")
    for first in range(0, len(names), 6):
        for runner in [tree.start(".", "--only", name) for name in names[first : first + 6]]:
            runner.wait()
    assert tree.run("report").verdicts() == dict.fromkeys(names, "failed exit")


def test_results_of_the_first_release_are_rerun_and_archived(tree):
    shutil.copytree(REPO / "tests/fixtures/format-1", tree / ".sample-runner")
    (journal,) = (tree / ".sample-runner").glob("runs/*/journal.jsonl")
    folder = json.loads(journal.read_text().splitlines()[0])["folder"]
    journal.write_text(journal.read_text().replace(folder, str(tree.path)))
    before = tree.run("report").samples
    for name in ("flaky.sh", "ring_2p.sh", "waits.sh", "new.sh"):
        tree.shell(name)
    tree.write("gpu.py")
    assert list(tree.list(".", "--rerun-failed").samples) == ["ring_2p.sh", "waits.sh"]
    for _ in range(12):
        tree.run(".", "-k", "new.sh")
    after = tree.run("report").samples
    assert not journal.exists() and all(after[name] == {**sample, "logs": []} for name, sample in before.items())


def test_two_outputs_cannot_update_one_golden_file(tree):
    tree.shell("a.sh", "echo $WORLD_SIZE; echo")
    tree.rule('launch = "spawn"\nranks = [1, 2]\ngolden = "a.txt"')
    for _ in range(2):
        run = tree.run(".", "--update-golden")
        assert sorted(run.verdicts().values()) == ["failed output", "passed"] and "{ranks}" in run.out
    tree.config('[[sample]]\nmatch = "*"\nlaunch = "spawn"\nranks = 2\ngolden = "a{ranks}.txt"\ncompare = true')
    assert tree.run(".", "--update-golden").code == tree.run().code == 0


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


def test_an_id_in_a_list_may_have_spaces_around_it_or_in_it(tree):
    for name in ("a.sh", "b.sh", "b.sh ", "c.sh"):
        tree.shell(name, "exit 1")
    tree.write("ids", b" a.sh \t\r\nb.sh \r\n")
    run = tree.run(".", "--only-from", "ids", "--skip-exit-code", "77")
    assert (run.code, list(run.samples)) == (1, ["a.sh", "b.sh "])
