"""`launch = "spawn"`, `processes` and `start_methods`."""

import json

import pytest

SHOW = "echo $RANK $LOCAL_RANK $WORLD_SIZE $LOCAL_WORLD_SIZE $MASTER_ADDR"


def test_ranks_get_torchruns_variables_and_their_own_logs(tree):
    tree.shell("group_3p.sh", SHOW)
    tree.rule('launch = "spawn"')
    run = tree.run(".", "--no-mpi", env={"RANK": "9"})
    assert (run["group_3p.sh"]["launch"], len(run["group_3p.sh"]["logs"])) == ("spawn", 3)
    assert run.log("group_3p.sh").splitlines() == [f"{rank} {rank} 3 3 127.0.0.1" for rank in range(3)]


def test_groups_side_by_side_each_have_a_free_port_also_when_warm(tree):
    tree.module("reads_rank.py", "import os\nrank = os.environ.get('RANK')")
    for name in "abcd":
        tree.write(
            f"{name}.py",
            """
            import reads_rank
            import os, socket, time
            assert reads_rank.rank == os.environ["RANK"]
            if reads_rank.rank == "0":
                server = socket.socket()
                server.bind(("", int(os.environ["MASTER_PORT"])))
                open(f"{os.environ['SCRATCH']}/port{os.environ['MASTER_PORT']}", "x")
                while sum(name.startswith("port") for name in os.listdir(os.environ["SCRATCH"])) < 4:
                    time.sleep(0.01)
            """,
        )
    tree.rule('launch = "spawn"')
    assert set(tree.run(".", "-j8").verdicts().values()) == {"passed"}


def test_the_first_failure_ends_the_others_and_gives_the_reason(tree):
    tree.write("a.py", "import os, signal\nif os.environ['RANK'] == '2': raise ValueError('bad shape')\nsignal.pause()")
    tree.rule('launch = "spawn"\nranks = 3')
    run = tree.run()
    assert (run["a.py"]["failed_rank"], run["a.py"]["reason"]) == (2, "ValueError: bad shape")
    again = tree.command("sh", "-c", run["a.py"]["reproduce"])
    assert again.code == 1 and "rank 2 of 3: ValueError: bad shape" in again.out


def test_one_ranks_skip_does_not_hide_anothers_failure(tree):
    tree.shell("a.sh", "[ $RANK = 0 ] && touch $SCRATCH/left && exit 77\nawait_file $SCRATCH/left; exit 1")
    tree.rule('launch = "spawn"')
    assert tree.run().verdict("a.sh") == "failed exit"


def test_gpus_are_leased_as_for_mpi(tree):
    uuids = tree.use_gpus(2)
    tree.shell("nccl_2p.sh", "echo $CUDA_VISIBLE_DEVICES")
    tree.shell("nccl_4p.sh")
    tree.rule('launch = "spawn"')
    run = tree.run()
    assert run.log("nccl_2p.sh").split() == [",".join(uuids)] * 2
    assert run.verdict("nccl_4p.sh") == "skipped too-few-gpus"


@pytest.mark.parametrize("launch", ["spawn", "mpi"])
def test_each_rank_can_have_its_own_program(tree, launch):
    tree.write("net/server.py", "import os, sys\nprint('server', *sys.argv[1:], os.environ.get('ROLE'))")
    tree.shell("net/client.sh", 'echo client "$@" $ROLE')
    tree.rule(
        f"""
        launch = "{launch}"
        args = ["usual"]
        processes = [{{ args = ["own"] }}, {{ program = "client.sh", env = {{ ROLE = "x" }} }}, {{}}]
        """,
        "server.py",
    )
    run = tree.run()
    assert run.verdicts() == {"net/server.py": "passed"}
    assert run.log("net/server.py").splitlines() == ["server own None", "client usual x", "server usual None"]


def test_a_missing_partner_is_a_launch_failure_and_a_changed_one_runs_again(tree):
    tree.shell("a.sh")
    tree.rule('processes = [{}, { program = "b.py" }]', "a.sh")
    run = tree.run()
    assert run.verdict("a.sh") == "failed launch" and "b.py" in run["a.sh"]["reason"]
    tree.write("b.py", "print(1)")
    assert tree.run(".", "--resume").verdicts() == {"a.sh": "passed"}


@pytest.mark.parametrize(
    "keys, complaint",
    [
        ("processes = [{}, {}]\nranks = 3", "leave out 'ranks'"),
        ('processes = [{}]\nlaunch = "direct"', '"spawn" or "mpi"'),
        ("processes = [{ arg = [] }]", "nearest valid key is 'args'"),
        ('start_methods = ["vfork"]', '"forkserver"'),
        ("compare = { rtol = -1 }", "0 or more"),
    ],
)
def test_bad_rules_are_refused(tree, keys, complaint):
    tree.shell("a.sh")
    tree.rule(keys)
    run = tree.run()
    assert run.code == 2 and complaint in run.err and "sample-runner.toml:" in run.err


def test_a_script_runs_under_each_start_method(tree):
    tree.write(
        "pool.py",
        """
        import multiprocessing as mp
        if __name__ == "__main__":
            with mp.Pool(1) as pool:
                print(pool.apply(mp.get_start_method))
        """,
    )
    tree.write(
        "inherits.py",
        """
        import multiprocessing as mp
        def work(): return setting
        if __name__ == "__main__":
            setting = 1
            with mp.Pool(1) as pool:
                pool.apply(work)
        """,
    )
    tree.write("chooses.py", "import multiprocessing as mp\nmp.set_start_method('spawn')")
    tree.write(
        "leaks.py",
        """
        import multiprocessing as mp, os, signal
        if __name__ == "__main__":
            mp.Process(target=signal.pause).start()
            os._exit(0)
        """,
    )
    methods = ["fork", "spawn", "forkserver"]
    tree.rule(f"start_methods = {json.dumps(methods)}")
    run = tree.run(".", "-j4")
    for method in methods:
        assert run.log(f"pool.py[{method}]") == f"{method}\n"
        assert run.verdict(f"chooses.py[{method}]") == "passed"
        assert run.verdict(f"leaks.py[{method}]") == "failed leak"
        assert run.verdict(f"inherits.py[{method}]") == ("passed" if method == "fork" else "failed exit")


def test_ranks_find_the_further_variables_of_torchrun(tree):
    names = "GROUP_RANK GROUP_WORLD_SIZE ROLE_RANK ROLE_WORLD_SIZE ROLE_NAME TORCHELASTIC_RESTART_COUNT".split()
    tree.shell("a_2p.sh", "echo " + " ".join(f"${name}" for name in names) + "; echo ${TORCHELASTIC_RUN_ID:?} >&2")
    tree.rule('launch = "spawn"')
    run = tree.run()
    assert run.log("a_2p.sh") == "0 1 0 2 default 0\n0 1 1 2 default 0\n"
    assert len(set(run.log("a_2p.sh", ".stderr").split())) == 1
