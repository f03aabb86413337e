"""Which samples a command covers: filters, shards and reruns."""

import pytest
from harness import COUNTS


def test_rerun_failed_runs_only_failures(tree):
    tree.shell("good.sh", COUNTS)
    tree.shell("bad.sh", COUNTS + "; test -e $SCRATCH/mended")
    tree.run()
    tree.ran()
    tree.touch("mended")
    assert tree.run("--rerun-failed").verdicts() == {"bad.sh": "passed"}
    assert (tree.run("--rerun-failed").code, tree.ran()) == (0, ["bad.sh"])


def test_shards_cover_every_sample_once_whatever_their_history(tree):
    names = [f"s{number}.sh" for number in range(7)]
    for name in names:
        tree.shell(name, COUNTS)
    tree.write("one/durations.tsv", "# sample-runner durations, format 1\n900\ts3.sh\n")
    for shard, folder in enumerate(("one", "two", "three"), 1):
        tree.run(".", "--shard", f"{shard}/3", "--results", folder)
    assert tree.ran() == names
    merged = tree.run("report", "one", "two", "three")
    assert (merged.code, list(merged.samples)) == (0, names)
    holed = tree.run("report", "one", "three")
    assert holed.code == 1 and "shard 2/3 is missing" in holed.out and holed.report["missing_shards"] == [2]


def test_a_shard_whose_samples_have_changed_counts_as_missing(tree):
    for name in "abcd":
        tree.shell(f"{name}.sh")
    for shard in ("1/2", "2/2"):
        tree.run(".", "--shard", shard)
    tree.shell("b.sh", "echo changed")
    tree.run(".", "--shard", "1/2")
    stale = tree.run("report")
    assert (stale.code, stale.report["missing_shards"]) == (1, [2]) and "have changed" in stale.out
    tree.shell("d.sh", "echo changed too")
    tree.run(".", "--shard", "2/2", "--timeout", "99")
    whole = tree.run("report")
    assert (whole.code, len(whole.samples)) == (0, 4)


def test_a_shard_may_be_empty(tree):
    tree.shell("a.sh")
    assert [tree.run(".", "--shard", shard).code for shard in ("1/3", "2/3", "3/3")] == [0, 0, 0]
    whole = tree.run("report")
    assert (whole.code, list(whole.samples)) == (0, ["a.sh"])
    assert tree.run(".", "--shard", "2/3", "-k", "nothing").code == 4


@pytest.mark.parametrize("paths", [[], ["."]])
def test_the_failures_of_every_shard_are_rerun(tree, paths):
    for name, code in {"a": 0, "b": 1, "c": 1, "d": 0}.items():
        tree.shell(f"{name}.sh", f"exit {code}")
    for shard in ("2/3", "3/3", "1/3"):
        tree.run(".", "--shard", shard)
    assert list(tree.list(".", "--rerun-failed", "--shard", "3/3").samples) == ["c.sh"]
    assert list(tree.run(*paths, "--rerun-failed").samples) == ["b.sh", "c.sh"]


def test_a_command_after_a_flag_is_explained(tree):
    assert "goes first" in tree.run("-v", "list", ".").err


def test_a_globs_brackets_may_be_those_of_an_id(tree):
    tree.shell("a.sh")
    tree.rule('launch = "spawn"\nranks = [1, 2]')
    assert list(tree.list(".", "--exclude", "*[2p]").samples) == ["a.sh[1p]"]


def test_selection(tree):
    for name in ("fft/one.sh", "fft/two.sh", "blas/one.sh"):
        tree.shell(name)
    assert list(tree.list(".", "-k", "one").samples) == ["blas/one.sh", "fft/one.sh"]
    assert list(tree.list(".", "-k", "fft/*", "--exclude", "two").samples) == ["fft/one.sh"]
    assert tree.run(".", "-k", "three").code == 4


def test_an_id_in_a_list_may_have_spaces_around_it_or_in_it(tree):
    for name in ("a.sh", "b.sh", "b.sh ", "c.sh"):
        tree.shell(name, "exit 1")
    tree.write("ids", b" a.sh \t\r\nb.sh \r\n")
    run = tree.run(".", "--only-from", "ids", "--skip-exit-code", "77")
    assert (run.code, list(run.samples)) == (1, ["a.sh", "b.sh "])
