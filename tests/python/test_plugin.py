"""`pytest --samples` and `sample_runner.run`, from PYTHONPATH with nothing installed."""

import sys
from xml.etree import ElementTree

import pytest
import sample_runner
from harness import REPO, RUNNER


@pytest.fixture
def suite(tree):
    tree.env.update(PYTHONPATH=str(REPO / "python"), SAMPLE_RUNNER=str(RUNNER))
    tree.write("examples/test_good.py", "assert __name__ == '__main__'")
    tree.write("examples/bad_2p.py", "import os\nif os.environ['OMPI_COMM_WORLD_RANK'] == '1': print('\\x1b!'); 1 / 0")
    tree.write("examples/gpu.py", "import cupy")
    tree.shell("examples/known.sh", "exit 1")
    tree.rule('expect_failure = "a known bug"', "known.sh")
    return tree


def run_pytest(tree, *args):
    return tree.command(
        sys.executable, "-m", "pytest", "--samples", "examples", "--basetemp", tree.scratch / "t", *args
    )


def test_verdicts_reasons_and_logs_become_pytests(suite):
    run = run_pytest(suite, "--junitxml", "out.xml", "-rs")
    assert run.code == 1 and "1 failed, 1 passed, 1 skipped, 1 xfailed" in run.out, run
    assert "needs a GPU" in run.out and "Traceback" in run.out and "\\x1b!" in run.out
    failed = ElementTree.parse(suite / "out.xml").find(".//testcase[failure]")
    assert failed.get("name") == "examples/bad_2p.py"
    assert "rank 1 of 2: ZeroDivisionError" in failed[0].get("message")
    assert len(list((suite / ".sample-runner/runs").iterdir())) == 1


def test_only_the_selected_samples_run(suite):
    suite.shell("examples/unwanted.sh", "touch $SCRATCH/ran")
    assert "1 passed, 4 deselected" in run_pytest(suite, "-k", "good").out
    assert "1 failed, 4 deselected" in run_pytest(suite, "-k", "bad").out
    assert "1 failed, 4 deselected" in run_pytest(suite, "--lf").out
    assert not (suite.scratch / "ran").exists()


def test_flags_are_passed_on_and_other_tests_still_run(suite):
    suite.write("test_other.py", "def test_it(): pass")
    run = run_pytest(
        suite, "--samples-args=--no-mpi --fail-on-skip -k good -k bad", "-p", "sample_runner.pytest_plugin"
    )
    assert "1 failed, 2 passed" in run.out and "--no-mpi was given" in run.out


def test_a_bad_config_is_a_usage_error(suite):
    suite.config("timeout = 1")
    run = run_pytest(suite)
    assert run.code == pytest.ExitCode.USAGE_ERROR and "sample-runner.toml:1" in run.err


def test_a_script_gets_the_same_results(suite, monkeypatch):
    monkeypatch.setattr("os.environ", suite.env)
    results = sample_runner.run("examples", cwd=suite.path, jobs=2, k=["good", "bad"], fail_fast=False)
    assert not results.ok and results.summary["passed"] == 1
    assert (results["examples/bad_2p.py"].failed_rank, results[1].status) == (1, "passed")
    assert set(vars(results[0])) == set(suite.run("report")["examples/bad_2p.py"])
    with pytest.raises(sample_runner.RunnerError, match="no sample with the id 'good'"):
        sample_runner.run("examples", cwd=suite.path, only=["good"])
    with pytest.raises(ValueError, match="dry run"):
        sample_runner.run("examples", cwd=suite.path, dry_run=True)
    assert sample_runner.run("examples", cwd=suite.path, k="gpu", skip_exit_code=77).exit_code == 77


def test_shards_and_gates_hold(suite):
    assert "1 failed, 1 xfailed" in run_pytest(suite, "--samples-args=--shard 1/2").out
    assert run_pytest(suite, "--samples-args=--min-ran 1", "-k", "gpu").code == 1
