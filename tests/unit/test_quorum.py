"""What etcd can do without."""

from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import quorum
from support.tables import rows


def members(health):
    return [{"name": f"cp{number}", "healthy": mark == "+"} for number, mark in enumerate(health, 1)]


# Each member's health, and whether the first may restart, and may go.
QUORUMS = {
    "the only one": ("+", True, False),
    "one of two": ("++", True, True),
    "the healthy one of two": ("+-", False, False),
    "the dead one of two": ("-+", True, False),
    "one of three": ("+++", True, True),
    "beside a dead one of three": ("++-", False, False),
    "the dead one of three": ("-++", True, True),
    "one of two dead of three": ("--+", True, False),
    "beside a dead one of four": ("+++-", False, True),
    "beside a dead one of five": ("++++-", True, True),
    "beside two dead of five": ("+++--", False, False),
}


@rows(("health", "may_restart", "may_go"), QUORUMS)
def test_etcd_keeps_its_quorum(health, may_restart, may_go):
    assert quorum.loses_quorum(members(health), "cp1") is not may_restart
    assert quorum.breaks_quorum(members(health), "cp1") is not may_go
