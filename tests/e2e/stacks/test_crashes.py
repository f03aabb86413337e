"""A crash names the line, and the handler that finds it leaves the sample alone."""

import shutil
from xml.etree import ElementTree

import pytest

from .sources import at, build, frames, line

SERIAL = "serial.cpp"
OVERFLOW = "killed by SIGSEGV (stack overflow) in recurse (serial.cpp:"
CRASHES = {
    "segv": "killed by SIGSEGV in grid::Mesh::fill " + at(SERIAL, "segv"),
    "bus": "killed by SIGBUS in main " + at(SERIAL, "bus"),
    "fpe": "killed by SIGFPE in main " + at(SERIAL, "fpe"),
    "ill": "killed by SIGILL in main " + at(SERIAL, "ill"),
    "abort": "killed by SIGABRT in main " + at(SERIAL, "abort"),
    "assertion": "killed by SIGABRT in main " + at(SERIAL, "assert") + ": ",
    "throws": "killed by SIGABRT in main " + at(SERIAL, "throw") + ": ",
    "in_libc": "killed by SIGSEGV in atoi, called from main " + at(SERIAL, "atoi"),
    "null_call": "killed by SIGSEGV in main " + at(SERIAL, "null_call"),
    "overflow": OVERFLOW,
    "thread_overflow": OVERFLOW,
    "handler_raises": "killed by SIGSEGV in grid::Mesh::fill " + at(SERIAL, "segv"),
    "handler_and_overflow": OVERFLOW,
}
OTHERS = {"handler_exits": "failed exit", "handler_recovers": "passed", "fork_crashes": "passed"}


@pytest.fixture(scope="module")
def serial(new_tree):
    tree = new_tree()
    build(tree, "g++", SERIAL, [*CRASHES, *OTHERS], "-std=c++20", "-g")
    shutil.copy(tree / "segv", tree / "segv_stripped")
    assert tree.command("strip", "segv_stripped").code == 0
    build(tree, "g++", SERIAL, ["segv_inlined"], "-std=c++20", "-g", "-O2")
    build(tree, "g++", SERIAL, ["segv_sanitized"], "-std=c++20", "-g", "-fsanitize=address")
    tree.rule('env.ASAN_OPTIONS = ""', "segv_sanitized")  # ci/sanitize sends reports to files
    reports = ["--junit", tree.scratch / "junit.xml", "--html", tree.scratch / "page.html"]
    return tree, tree.run(".", *reports, env={"GITHUB_ACTIONS": "true"})


@pytest.mark.parametrize("name", CRASHES)
def test_the_reason_names_the_innermost_frame_of_the_users_code(serial, name):
    _, run = serial
    assert run.verdict(name) == "failed signal"
    assert run[name]["reason"].startswith(CRASHES[name])
    assert len(run[name]["stacks"]) == 1 and len(run[name]["stacks"][0]["frames"]) <= 5


def test_the_samples_own_handlers_and_children_are_left_alone(serial):
    _, run = serial
    assert {name: run.verdict(name) for name in OTHERS} == OTHERS
    assert run["handler_exits"]["reason"] == "exit code 9" and run["handler_exits"]["stacks"] == []


def test_a_sanitizer_still_makes_its_own_report(serial):
    _, run = serial
    assert "AddressSanitizer: SEGV" in run["segv_sanitized"]["reason"]
    assert "Mesh<char>::fill" in run.log("segv_sanitized", ".stderr")


def test_inlined_calls_have_frames_of_their_own(serial):
    _, run = serial
    assert frames(run["segv_inlined"]["stacks"][0]) == frames(run["segv"]["stacks"][0])


def test_a_stripped_program_gives_offsets_and_says_what_would_give_more(serial):
    _, run = serial
    assert run["segv_stripped"]["reason"].startswith("killed by SIGSEGV in segv_stripped+0x")
    assert run["segv_stripped"]["remedy"] == "for files and lines, compile segv_stripped with -g and do not strip it"
    assert run["segv_stripped"]["remedy"] in run.out and run["segv"]["remedy"] is None


def test_every_report_has_the_stack(serial):
    tree, run = serial
    place = f".src/{SERIAL}:{line(SERIAL, 'segv')}"
    assert run["segv"]["stacks"][0]["frames"][0]["file"] == str(tree / ".src" / SERIAL)
    assert place in run.out and place in (tree.scratch / "page.html").read_text()
    assert place in ElementTree.parse(tree.scratch / "junit.xml").find(".//testcase[@name='segv']/failure").text
    assert f"::error file=.src/{SERIAL},line={line(SERIAL, 'segv')},title=segv::" in run.out
    assert "::error file=segv_stripped,title=" in run.out
    assert tree.run("report")["segv"]["stacks"] == run["segv"]["stacks"]


@pytest.mark.parametrize("flags", [[], ["--python-mode", "process"]], ids=["warm", "cold"])
def test_python_shows_the_scripts_line_and_the_extensions(tree, flags):
    source = """
        static PyObject* poke(PyObject* self, PyObject* unused) {
          *(volatile int*)0 = 1;
          return NULL;
        }
        static PyMethodDef methods[] = {{"poke", poke, METH_NOARGS}, {NULL}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "poker", NULL, -1, methods};
        PyObject* PyInit_poker(void) { return PyModule_Create(&module); }
    """
    tree.extension("poker", source, "-g")
    tree.write("extension.py", "import poker\ndef step():\n    poker.poke()\nstep()\n")
    tree.write("größe.py", "import poker, ctypes\n\nctypes.string_at(0)\n")
    tree.write(
        "thread.py", "import poker, threading\ndef work():\n    poker.poke()\nthreading.Thread(target=work).start()\n"
    )
    run = tree.run(".", *flags)
    assert set(run.verdicts().values()) == {"failed signal"}
    assert frames(run["extension.py"]["stacks"][0]) == [("poke", 4), ("step", 3), ("<module>", 4)]
    assert run["größe.py"]["reason"] == "killed by SIGSEGV in string_at, called from <module> (größe.py:3)"
    assert frames(run["thread.py"]["stacks"][0])[:2] == [("poke", 4), ("work", 3)]


def test_ranks_that_crash_under_the_handlers_of_mpi_and_fortran(tree, mpi):
    c, fortran = "ranks.c", "ranks.f90"
    build(tree, mpi.mpicc, c, ["segv_2p", "overflow_2p", "bad_buffer_2p", "callback_2p"], "-g")
    build(tree, mpi.mpifort, fortran, ["f_segv_2p"], "-g")
    tree.shell("script_2p.sh", "./segv_2p")
    run = tree.run(".", "--mpiexec", mpi.mpiexec)
    assert run["segv_2p"]["reason"] == "killed by SIGSEGV in main " + at(c, "segv")
    assert run["segv_2p"]["failed_rank"] == 1 and run["segv_2p"]["stacks"][0]["ranks"] == [1]
    assert run["overflow_2p"]["reason"].endswith(" in recurse " + at(c, "recurse"))
    assert run["bad_buffer_2p"]["reason"] == "killed by SIGSEGV in MPI_Bcast, called from main " + at(c, "bcast")
    inside = [("bad_sum", line(c, "callback")), ("MPI_Reduce", 0), ("main", line(c, "reduce"))]
    assert frames(run["callback_2p"]["stacks"][0]) == inside
    assert run["f_segv_2p"]["reason"] == "killed by SIGSEGV in fill " + at(fortran, "segv")
    assert run["script_2p.sh"]["reason"].endswith("killed by SIGSEGV in main " + at(c, "segv"))


def test_a_fortran_program_that_links_only_the_bindings_gets_its_own_launcher(tree, find_mpi):
    build(tree, find_mpi("mpich").mpifort, "ranks.f90", ["f_segv_2p"], "-g", "-Wl,--as-needed")
    assert tree.run()["f_segv_2p"]["reason"] == "killed by SIGSEGV in fill " + at("ranks.f90", "segv")
