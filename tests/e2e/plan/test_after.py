"""Samples that come after others."""

import pytest
from harness import COUNTS


@pytest.fixture
def chain(tree):
    tree.shell("a_use.sh", COUNTS + "; rm $SCRATCH/made; test ! -e $SCRATCH/broken")
    tree.shell("sub/make.sh", COUNTS + "; touch $SCRATCH/made")
    tree.shell("other.sh", COUNTS)
    tree.rule("after = 'make.sh'", "a_use.sh")
    return tree


@pytest.mark.parametrize("args", [(".", "-k", "use"), (".", "--only", "a_use.sh"), ("a_use.sh",)])
def test_selecting_a_sample_selects_what_it_comes_after(chain, args):
    assert chain.run(*args, "-j1").code == 0
    assert (chain.scratch / "ran").read_text() == "make.sh\na_use.sh\n"


@pytest.mark.parametrize("flag", ["--rerun-failed", "--resume"])
def test_what_it_comes_after_runs_again_with_it(chain, flag):
    chain.touch("broken")
    assert chain.run().code == 1 and len(chain.ran()) == 3
    chain.shell("a_use.sh", COUNTS + "; rm $SCRATCH/made")
    assert chain.run(".", flag).code == 0 and chain.ran() == ["a_use.sh", "make.sh"]


@pytest.mark.parametrize(("body", "said"), [("exit 1", "failed"), ("exit 77", "was skipped")])
def test_it_is_skipped_unless_that_has_passed(chain, body, said):
    chain.shell("sub/make.sh", body)
    chain.rule("after = 'a_use.sh'", "other.sh")
    run = chain.run()
    assert run.verdict("a_use.sh") == run.verdict("other.sh") == "skipped dependency"
    assert run["a_use.sh"]["reason"] == f"comes after sub/make.sh, which {said}" and chain.ran() == []


def test_they_stay_in_one_shard(chain):
    shards = [list(chain.list(".", "--shard", f"{number}/2").samples) for number in (1, 2)]
    assert shards == [["a_use.sh", "sub/make.sh"], ["other.sh"]]


@pytest.mark.parametrize(("glob", "error"), [("a_use.sh", "wait for one another"), ("typo.sh", "matches no sample")])
def test_a_cycle_or_a_glob_for_nothing_is_refused(chain, glob, error):
    chain.rule(f"after = '{glob}'", "make.sh")
    run = chain.run()
    assert run.code == 2 and error in run.err and chain.ran() == []


def test_one_rule_may_cover_the_sample_that_goes_first(chain):
    chain.rule("after = 'make.sh'")
    assert chain.run(".", "-j1").code == 0 and (chain.scratch / "ran").read_text().startswith("make.sh")
