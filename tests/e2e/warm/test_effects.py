"""What is shared by its kind of effect, the imports that are reached, and the safeguard."""

import pytest

from e2e.warm.test_warm_hosts import STAMPED, distinct_outputs, write_scripts

SHARED = {
    "fills_a_cache": "import os\nfolder = os.path.expanduser('~/.cache/lib')\nos.makedirs(folder, exist_ok=True)\n"
    "with open(folder + '/fonts', 'w') as file: file.write('x')",
    "runs_a_program_for_its_cache": "import os, subprocess\nfound = subprocess.check_output(['echo'])\n"
    "with open(os.path.expanduser('~/fonts'), 'wb') as file: file.write(found)",
    "asks_the_machine": "import subprocess\nsubprocess.check_output(['uname'])",
    "prints": "import sys\nprint('banner', file=sys.stderr)",
    "warns": "import warnings\nwarnings.warn('old', FutureWarning, stacklevel=2)",
    "asks_for_its_pid": "import os\nos.getpid()",
    "draws": "import os, random\nos.urandom(4), random.random()",
    "keeps_the_temporary_folder": "import tempfile\nfolder = tempfile.gettempdir()",
    "makes_a_temporary_folder": "import tempfile\nfolder = tempfile.TemporaryDirectory()",
}


@pytest.fixture(autouse=True)
def empty_home(tree):
    (tree.scratch / "home").mkdir()
    tree.env["HOME"] = str(tree.scratch / "home")


def warm(run):
    return [sample["warm"] for sample in run.samples.values()]


@pytest.mark.parametrize("effect", SHARED)
def test_an_import_is_shared_though_it(tree, effect):
    tree.module("heavy.py", STAMPED + SHARED[effect])
    write_scripts(tree, "import heavy\nprint(heavy.stamp)")
    run = tree.run(".", "-v")
    assert distinct_outputs(run) == 1 and all(warm(run)), run
    assert "4 of 4 Python samples reused imports that were already loaded" in run.out


def test_the_summary_counts_scripts_that_share_only_their_first_imports(tree):
    for name in ("heavy", "one", "other"):
        tree.module(f"{name}.py", STAMPED)
    for name, imports in {"a": "heavy", "b": "heavy, one", "c": "heavy, other"}.items():
        tree.write(f"{name}.py", f"import {imports}\nprint(heavy.stamp)")
    run = tree.run()
    assert distinct_outputs(run) == 1 and warm(run) == [True, False, False]
    assert "1 of 3 Python samples reused imports that were already loaded, and 2 more did so in part" in run.out


def test_each_fork_has_what_an_import_put_in_the_temporary_folder(tree):
    tree.module("heavy.py", STAMPED + SHARED["makes_a_temporary_folder"])
    uses = "assert os.path.dirname(heavy.folder.name) == os.environ['TMPDIR']\nos.mkdir(heavy.folder.name + '/own')"
    write_scripts(tree, f"import heavy, os\n{uses}\nprint(heavy.stamp)")
    assert distinct_outputs(tree.run()) == 1


def test_the_summary_names_the_costliest_import_that_was_not_shared(tree):
    tree.module("threaded.py", "import threading as t\nt.Thread(target=t.Event().wait, daemon=True).start()")
    write_scripts(tree, "import threaded")
    run = tree.run()
    assert not any(warm(run)) and "0 of 4 Python samples" in run.out and "threaded" in run.out.partition("0 of 4")[2]


REACHED = {
    "after a setting": "import pack\npack.use('Agg')\nimport heavy\nassert heavy.seen == 'Agg'",
    "after a variable": "import os\nos.environ['KNOB'] = '1'\nimport heavy\nassert heavy.knob == '1'",
    "after a statement": "import pack\nsize = 3\nimport heavy",
    "of a neighbour": "from _helper import heavy",
    "of a lazy submodule": "import pack\nheavy = pack.lazy.heavy",
}


def write_package(tree):
    package = """
        import importlib
        backend = None
        def use(name):
            global backend
            backend = name
        def __getattr__(name):
            if name != "lazy":
                raise AttributeError(name)
            return importlib.import_module("pack.lazy")
        """
    tree.module("pack/__init__.py", package)
    tree.module("pack/lazy.py", "import heavy")
    tree.module("pack/part.py")
    tree.module("heavy.py", STAMPED + "import os, pack\nseen, knob = pack.backend, os.environ.get('KNOB')")


@pytest.mark.parametrize("kind", REACHED)
def test_the_import_is_shared(tree, kind):
    write_package(tree)
    tree.write("_helper.py", "import heavy")
    write_scripts(tree, REACHED[kind] + "\nprint(heavy.stamp)")
    run = tree.run(".", "-v")
    assert distinct_outputs(run) == 1, run


def test_what_a_script_imported_when_it_last_passed_is_shared(tree):
    write_package(tree)
    write_scripts(tree, "import importlib, pack\nprint(importlib.import_module('hea' + 'vy').stamp)")
    assert [distinct_outputs(tree.run()) for _ in range(2)] == [4, 1]


def test_a_script_gains_nothing_by_a_module_that_it_has_not_imported_yet(tree):
    write_package(tree)
    write_scripts(tree, "import pack\npack.part\nimport pack.part")
    assert set(tree.run().verdicts().values()) == {"failed exit"}


def test_a_script_gains_nothing_by_a_module_that_it_no_longer_imports(tree):
    write_package(tree)
    tree.module("patches.py", "import pack\npack.extra = 1")
    tree.release("pack")
    write_scripts(tree, "import os, pack\nif 'WITH' in os.environ:\n    import patches\npack.extra")
    assert tree.run(".", env={"WITH": "1"}).code == 0
    assert set(tree.run().verdicts().values()) == {"failed exit"}


def test_an_import_sees_what_the_script_changed_before_it(tree):
    write_package(tree)
    write_scripts(tree, "import os, pack\nfor k in ['KNOB']: os.environ[k] = k\nimport heavy\nassert heavy.knob == k")
    assert [tree.run().code for _ in range(2)] == [0, 0]


def test_a_sample_that_fails_only_in_a_fork_passes_with_a_note_and_then_starts_cold(tree):
    tree.module("owns.py", "import os\npid = os.getpid()")
    counts = "open(os.environ['SCRATCH'] + '/ran', 'a').write('x ')"
    write_scripts(tree, f"import owns, os\n{counts}\nassert owns.pid == os.getpid()", 2)
    run = tree.run()
    assert set(run.verdicts().values()) == {"passed"} and len(tree.ran()) == 6 and "passed cold" in run.out
    assert tree.run().code == 0 and len(tree.ran()) == 2


def test_the_safeguard_does_not_launder_a_flaky_sample(tree):
    tree.module("owns.py", "import os\npid = os.getpid()")
    first = "os.path.exists(__file__ + '.seen') or open(__file__ + '.seen', 'w').close()"
    write_scripts(tree, f"import owns, os\nassert {first}", 2)
    assert set(tree.run().verdicts().values()) == {"failed exit"}


def test_the_ranks_of_a_job_never_share_what_an_import_drew(tree):
    tree.module("tokens.py", "import os\nvalue = os.urandom(8).hex()")
    write_scripts(tree, "import tokens\nprint(tokens.value)", 2, "_2p")
    run = tree.run()
    assert all(warm(run)) and len(set(run.log("s0_2p.py").split())) == 2


@pytest.mark.parametrize(
    ("use", "is_shared"),
    [
        ("if sys.path[0] == here or os.path.realpath(sys.path[0]) == here:\n    pass", True),
        ("if os.path.basename(sys.path[0]) == 'tree':\n    pass", False),
        ("folder = os.path.dirname(sys.path[0])", False),
    ],
)
def test_a_released_library_may_only_compare_the_scripts_folder_with_its_own(tree, use, is_shared):
    tree.module("heavy.py", f"import os, sys\nhere = os.path.dirname(__file__)\n{use}")
    tree.release("heavy")
    write_scripts(tree, "import heavy")
    assert set(warm(tree.run())) == {is_shared}


def test_a_finalize_callback_of_a_shared_library_runs_once_for_each_script(tree):
    calls = tree.scratch / "calls"
    tree.module(
        "heavy.py",
        "import os, sys, weakref\nthing = set()\n"
        "sys.kept = weakref, sys.modules[__name__]  # as an extension module would keep them\n"
        "def note(path, open=os.open, write=os.write, flags=os.O_WRONLY | os.O_APPEND | os.O_CREAT):\n"
        "    write(open(path, flags), b'x')\n"
        f"weakref.finalize(thing, note, {str(calls)!r})",
    )
    tree.release("heavy")
    write_scripts(tree, "import heavy")
    started_warm = list(warm(tree.run()))
    assert set(started_warm) == {True} and calls.read_text() == "x" * len(started_warm)
