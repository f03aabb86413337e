"""Machines whose kernel lacks a call or hides processes."""

import os
import shutil

import pytest
from harness import BUILD

WITHOUT_PIDFDS = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(int argc, char** argv) {
  struct sock_filter rules[] = {  /* the calls from pidfd_send_signal on, as under Linux 5.0 */
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 424, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 99;
  return execv(argv[1], argv + 1);
}
"""

UNTRACEABLE = "#include <sys/prctl.h>\n#include <unistd.h>\nint main(void) { prctl(PR_SET_DUMPABLE, 0); pause(); }"
EXPECTED = {"hangs": "failed timeout", "leaks.sh": "failed leak", "ranks_2p.sh": "passed", "script.py": "passed"}


def write_samples(tree):
    tree.compile("hangs", UNTRACEABLE)
    tree.shell("leaks.sh", "setsid ./hangs &")
    tree.shell("ranks_2p.sh")
    tree.write("script.py", "import json")
    tree.rule("timeout = 1", "hangs")


def test_a_kernel_without_pidfds_gives_the_same_verdicts(tree):
    write_samples(tree)
    run = tree.run(".", prefix=[tree.compile(tree.scratch / "old-kernel", WITHOUT_PIDFDS)])
    assert run.verdicts() == EXPECTED, run


def test_processes_that_hidepid_hides_are_ended_too(tree):
    # Without capabilities and in another group, root is like any user to /proc.
    restrict = 'mount -t proc -o hidepid=2,gid=4242 proc /proc && exec setpriv --bounding-set=-all --inh-caps=-all "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", restrict, "sh"]
    if os.geteuid() != 0 or not shutil.which("setpriv") or tree.command(*prefix, "test", "-r", BUILD).code != 0:
        pytest.skip("mounting /proc takes root")
    write_samples(tree)
    run = tree.run(".", prefix=prefix)
    assert run.verdicts() == EXPECTED, run
