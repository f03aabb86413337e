"""The differential test: under the runner, a script does exactly what it does under plain `python`."""

import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.warm.awkward_scripts import BODIES, MODULES, SCRIPTS

# Each script runs from each of these, so that a host which suits the first is offered the others.
PLACES = {
    "a": ({}, None),
    "b": ({"settings.ini": "b", "local_settings.py": ""}, None),
    "c": ({"shadowed.py": "where = 'beside the script'"}, "typed"),
}


def lay_out(tree):
    for place in PLACES:
        shutil.rmtree(tree / place, ignore_errors=True)
    for place, (files, _) in PLACES.items():
        for script, source in SCRIPTS.items():
            folder = f"{place}/{script[:-3]}"
            tree.write(f"{folder}/sample.py", source)
            for name, content in files.items():
                tree.write(f"{folder}/{name}", content)


def files_in(folder):
    return {
        str(path): path.is_file() and path.read_bytes() for path in folder.rglob("*") if "__pycache__" not in str(path)
    }


def status_of(sample):
    """As subprocess gives it."""
    if sample["status"] == "passed":
        return 0
    said = f"{sample['reason']} {sample['detail']}"
    if sample["cause"] == "signal" or said.startswith("KeyboardInterrupt"):
        return -signal.Signals[(re.findall(r"SIG\w+", said) or ["SIGINT"])[0]]
    return int((re.findall(r"exit code (\d+)", said) or [1])[0])


@pytest.fixture(scope="module", params=["built-in host", "other interpreter"])
def suite(request, new_tree):
    """The tree, the interpreter, and what each script does under that interpreter alone."""
    python = sys.executable if request.param == "built-in host" else "/usr/bin/python3"
    tree = new_tree()
    for name, source in MODULES.items():
        tree.module(f"{name}.py", source)
        if python == sys.executable:  # so that both ways of shutting down are tried
            tree.release(name)
    tree.config('exclude = ["shadowed.py", "local_settings.py"]')
    tree.rule('stdin = "typed"', "c/**")
    lay_out(tree)
    typed = tree.write(tree.scratch / "typed", "typed")

    def run_plainly(key):
        folder = tree / key[0] / key[1][:-3]
        with open(typed if PLACES[key[0]][1] else "/dev/null") as stdin:
            run = tree.command(python, "sample.py", cwd=folder, stdin=stdin)
        return run.code, run.out, run.err, files_in(folder)

    keys = [(place, script) for place in PLACES for script in SCRIPTS]
    with ThreadPoolExecutor(2) as pool:
        return tree, python, dict(zip(keys, pool.map(run_plainly, keys)))


@pytest.fixture(scope="module", params=["embedded", "process"])
def run(request, suite):
    tree, python, _ = suite
    lay_out(tree)
    tree.write("probe.py", "import plain\nprint(open('/proc/self/cmdline').read().split('\\0')[-2])")
    run = tree.run(".", "-v", "--python", python, "--python-mode", request.param, "--timeout", "120")
    assert (run.log("probe.py") == "host\n") == (request.param == "embedded"), "only then is a script a fork"
    return run


@pytest.mark.parametrize("script", SCRIPTS)
def test_same_as_plain_python(suite, run, script):
    tree, _, plain = suite
    for place in PLACES:
        folder = f"{place}/{script[:-3]}"
        sample = f"{folder}/sample.py"
        found = status_of(run[sample]), run.log(sample), run.log(sample, ".stderr"), files_in(tree / folder)
        assert found == plain[place, script]


def test_the_scripts_that_can_start_warm_do(run):
    assert not [name for name in BODIES if f"body_{name}/sample.py starts cold" in run.out]
