"""Limits on memory, descriptors and the size of a config."""

import json
import resource

import pytest
from harness import IS_SANITIZED


def test_many_jobs_fit_a_low_limit_on_descriptors_or_say_why_not(tree):
    for number in range(300):
        tree.shell(f"s{number}.sh", "echo out; echo err >&2")
    run = tree.run(".", "-j256", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert run.report["summary"]["passed"] == 300 and "raise it with ulimit -n" in run.out


@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer reserves terabytes")
@pytest.mark.parametrize(
    "config, said",
    [
        ("#" * (17 << 20), "16 MiB"),
        ("a = " + "[" * 5_000_000, "64 levels"),
        ("a" + ".a" * 5_000_000 + " = 1", "64 levels"),
        (
            f"[[sample]]\nmatch = '*'\nranks = {json.dumps(list(range(1, 50_001)))}\nruns = [{'{},' * 50_000}]",
            "1,000,000",
        ),
    ],
    ids=["size", "brackets", "dots", "samples"],
)
def test_a_limit_is_refused_within_256_mib(tree, config, said):
    tree.shell("a.sh")
    tree.config(config.encode())
    run = tree.run(".", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20)))
    assert run.code == 2 and said in run.err


def test_an_endless_config_is_refused(tree):
    tree.shell("a.sh")
    assert tree.run(".", "--config", "/dev/zero").code == 2
