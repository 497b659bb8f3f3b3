"""What etcd can do without."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.clients.etcd import Member
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import etcd, quorum
from support.tables import rows


def survey(health):
    voters = [Member(number, f"cp{number}") for number in range(1, len(health) + 1)]
    return quorum.Survey(voters, {voter.id: "Down." for voter, mark in zip(voters, health, strict=True) if mark == "-"})


# Each member's health, and whether the first may restart while it still answers, and may go.
QUORUMS = {
    "the only one": ("+", True, False),
    "one of two": ("++", True, True),
    "the healthy one of two": ("+-", False, False),
    "the failing one of two": ("-+", True, False),
    "one of three": ("+++", True, True),
    "beside a dead one of three": ("++-", False, False),
    "the failing one of three": ("-++", True, True),
    "one of two failing of three": ("--+", False, False),
    "beside a dead one of four": ("+++-", False, True),
    "beside a dead one of five": ("++++-", True, True),
    "beside two dead of five": ("+++--", False, False),
}


@rows(("health", "may_restart", "may_go"), QUORUMS)
def test_etcd_keeps_its_quorum(health, may_restart, may_go):
    found = survey(health)
    assert (found.allows_restart(1), found.allows_removal(found.voters[0])) == (may_restart, may_go)


@pytest.mark.parametrize(("health", "may_go"), [("+", True), ("++-", True), ("+-", False), ("+--", False)])
def test_the_removal_of_a_learner_takes_a_quorum_and_no_spare(health, may_go):
    assert survey(health).allows_removal(Member(9, "", is_learner=True)) is may_go


FLAG = "--listen-client-urls"
LISTENING = {
    "kubeadm's": (f"    - {FLAG}=https://127.0.0.1:2379,https://10.0.0.1:2379\n", "https://127.0.0.1:2379"),
    "IPv6": (f"    - {FLAG}=https://[fd00::1]:2379,https://[::1]:2379\n", "https://[::1]:2379"),
    "another port, on every address": (f'    - "{FLAG}=https://0.0.0.0:12379"\n', "https://127.0.0.1:12379"),
    "not on loopback": (f"    - {FLAG}=http://127.0.0.1:1,https://10.0.0.1:2379\n", "https://10.0.0.1:2379"),
    "in two arguments": (f"    - {FLAG}\n    - https://10.0.0.1:2379\n", "https://10.0.0.1:2379"),
    "the last counts": (f"- {FLAG}=https://a:1\n- {FLAG}=https://b:2\n# - {FLAG}=https://c:3\n", "https://b:2"),
    "the last of one line": (f'["etcd", "{FLAG}=https://a:1", "{FLAG}=https://b:2"]', "https://b:2"),
    "etcd's default": ("    - etcd\n", "https://127.0.0.1:2379"),
}


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "ETCD_MANIFEST", str(tmp_path / "etcd.yaml"))
    return tmp_path / "etcd.yaml"


@rows(("text", "url"), LISTENING)
def test_the_local_member_is_asked_where_it_listens(manifest, text, url):
    manifest.write_text(text)
    assert etcd.local_url() == url


def test_a_member_that_cannot_be_asked_is_not_taken_for_down(manifest):
    manifest.write_text(f"    - {FLAG}=unix://etcd:0\n")
    with pytest.raises(KubeError, match=r"Cannot tell .* has no https://HOST:PORT"):
        quorum.require_spare("cp1")
