"""GoogleTest programs, on Debian's static 1.12 and conda-forge's shared newer one. Their main always returns 0."""

import shutil
import subprocess

import pytest
from harness import REPO

NEWER = REPO / ".tools" / "gtest"
SOURCE = REPO / "tests/fixtures/gtest/cases.cpp"


@pytest.fixture(scope="module", params=["debian", "newer"])
def build(request, tmp_path_factory):
    if request.param == "newer" and not NEWER.exists():
        pytest.skip("a newer GoogleTest is not installed")
    folder = tmp_path_factory.mktemp("gtest")
    newer = [f"-I{NEWER}/include", f"-L{NEWER}/lib", f"-Wl,-rpath,{NEWER}/lib"] if request.param == "newer" else []

    def make(name, compiler="g++", *flags):
        subprocess.run([compiler, SOURCE, "-o", folder / name, *flags, *newer, "-lgtest"], check=True)
        return folder / name

    return make


@pytest.fixture(scope="module")
def program(build):
    return build("unit")


WHOLE = {
    "passes": ("Plain.*:Typed*:Small*", "", "passed", ""),
    "skips": ("Plain.Skips", "", "skipped self", "no data"),
    "nothing": ("*DISABLED_*", "", "skipped self", "ran no test"),
    "asserts": ("Plain.*:Bad.Asserts", "", "failed exit", "Bad.Asserts: " + str(SOURCE)),
    "fails then skips": ("Bad.FailsThenSkips", "", "failed exit", "first"),
    "throws": ("Bad.Throws", "", "failed exit", "bad shape"),
    "leaves": ("Plain.*:Bad.Leaves", "", "failed exit", "exited before Bad.Leaves had ended"),
    "crashes": ("Plain.*:Bad.Crashes", "", "failed signal", "Bad.Crashes: "),
    "skip code": ("Bad.LeavesWithSkipCode", "", "failed exit", "first"),
    "set-up": ("BadSetUp.*", "", "failed exit", "no mesh"),
    "no gpu": ("Plain.Passes:Gpu.*", "", "skipped no-gpu", ""),
    "no gpu and a bug": ("Bad.Asserts:Gpu.*", "", "failed exit", "Bad.Asserts"),
    "global skip": ("Plain.Passes", "global skip", "skipped self", "no cluster"),
    "global failure": ("Plain.Passes", "global failure", "failed exit", "global failure"),
    "no report, passes": ("Plain.Passes", "no report", "passed", ""),
    "no report, fails": ("Bad.Asserts", "no report", "failed exit", "1 + 1"),
}


@pytest.fixture(scope="module")
def whole(program, new_tree):
    tree = new_tree()
    shutil.copy(program, tree.path)
    runs = (
        f"{{ name = '{name}', args = ['--gtest_filter={cases}'], env = {{ MODE = '{mode}' }} }}"
        for name, (cases, mode, _, _) in WHOLE.items()
    )
    tree.rule(f"runs = [{', '.join(runs)}]")
    return tree.run()


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_program_is_judged_by_its_report(whole, name):
    _, _, verdict, reason = WHOLE[name]
    assert whole.verdict(f"unit[{name}]") == verdict and reason in (whole[f"unit[{name}]"]["reason"] or "")


def test_each_case_is_a_sample_on_request(program, tree):
    shutil.copy(program, tree.path)
    assert list(tree.list().samples) == ["unit"]
    run = tree.run(".", "--cases")
    passing = ["Plain.Passes", "Plain.Dies", "Typed/0.Works", "Typed/1.Works", "Ranks.OneFails"]
    failing = ["Bad.Asserts", "Bad.FailsThenSkips", "Bad.Throws", "Bad.Leaves", "Bad.LeavesWithSkipCode"]
    assert {name.removeprefix("unit::"): verdict for name, verdict in run.verdicts().items()} == {
        **dict.fromkeys([*passing, "Small/Valued.Works/0", "Small/Valued.Works/1"], "passed"),
        **dict.fromkeys([*failing, "BadSetUp.Never"], "failed exit"),
        "Bad.Crashes": "failed signal",
        "Plain.Skips": "skipped self",
        "Gpu.IsAbsent": "skipped no-gpu",
    }
    failed = run["unit::Bad.Asserts"]
    assert failed["reason"].startswith(f"{SOURCE}:") and "1 + 1" in failed["reason"] and "false" in failed["detail"]
    assert failed["reproduce"] == "./unit --gtest_filter=Bad.Asserts"


def test_a_rule_chooses_the_cases_or_keeps_the_program_whole(program, tree):
    for name in ("split", "whole"):
        shutil.copy(program, tree / name)
    tree.rule("cases = true\nargs = ['--gtest_filter=Typed*']", "split")
    tree.rule("cases = false", "whole")
    for flags in ([], ["--cases"]):
        assert list(tree.list(".", *flags).samples) == ["split::Typed/0.Works", "split::Typed/1.Works", "whole"]


def test_every_rank_has_its_own_report(build, tree):
    shutil.copy(build("ranks_3p", "mpicxx.openmpi", "-DWITH_MPI", "-DOMPI_SKIP_MPICXX"), tree.path)
    good, bad = "name = 'good', args = ['--gtest_filter=Typed*']", "name = 'bad', args = ['--gtest_filter=Ranks.*']"
    tree.rule(f"runs = [{{ {good} }}, {{ {bad} }}]")
    run = tree.run()
    assert run.verdicts() == {"ranks_3p[good]": "passed", "ranks_3p[bad]": "failed exit"}
    assert run["ranks_3p[bad]"]["failed_rank"] == 1 and "(rank) != (1)" in run["ranks_3p[bad]"]["reason"]
