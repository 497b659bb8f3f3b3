"""The quorum guard, the removal of members and snapshots, against real etcd members without a JSON gateway."""

import contextlib
import json
import subprocess
import tracemalloc

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.clients import grpc
from ansible_collections.baremetal.kube.plugins.module_utils.clients.channel import Failed
from ansible_collections.baremetal.kube.plugins.module_utils.clients.etcd import Entry
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import etcd as stacked
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import quorum, snapshot
from ansible_collections.baremetal.kube.plugins.module_utils.removal.member import Leaving, leave_etcd
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.upkeep import health
from labkit import programs
from support import pki
from support.etcd import Etcd
from support.modules import outcome

NOSPACE, CORRUPT = 1, 2
MIB = 1 << 20
# With HTTP on a port of its own, etcd serves gRPC with another HTTP/2 server.
BOTH_SERVERS = pytest.mark.parametrize("http_apart", [True, False])


def leave(node_name, addresses=(), check=False, fails=False, **options):
    result = outcome(leave_etcd, Leaving(node_name, list(addresses), **options), Changes(check))
    assert result.get("failed", False) == fails, result
    return {**result, "warnings": "\n".join(result["warnings"])}


def stand_on(member):
    """Make this member the local one."""
    with open(paths.ETCD_MANIFEST, "w") as manifest:
        manifest.write(f"spec:\n  containers:\n  - command:\n    - etcd\n    - --listen-client-urls={member.url}\n")


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "PKI_DIR", str(tmp_path))
    monkeypatch.setattr(paths, "ETCD_MANIFEST", str(tmp_path / "etcd.yaml"))
    monkeypatch.setattr(snapshot, "DIRECTORY", str(tmp_path / "snapshots"))
    with contextlib.ExitStack() as stack:

        def start(size, **options):
            etcd = stack.enter_context(Etcd(tmp_path, size, **options))
            stand_on(etcd.members[0])
            return etcd

        yield start


def refusal():
    with pytest.raises(KubeError, match="This control plane was not changed") as raised:
        quorum.require_spare("cp1")
    return str(raised.value)


@BOTH_SERVERS
def test_beside_a_dead_member_only_that_member_may_restart_or_go(start, http_apart):
    etcd = start(3, http_apart=http_apart)
    first, _, dead = etcd.members
    quorum.require_spare("cp1")
    dead.kill()
    first.await_success("get", "health")
    assert "lose its quorum without cp1, because cp3 of its 3 members is not healthy" in refusal()
    assert "without a quorum if cp2 went, because cp3" in leave(fails=True, node_name="cp2")["msg"]
    stand_on(dead)
    quorum.require_spare("cp3")
    assert f"Cannot reach etcd {dead.url}" in leave(fails=True, node_name="cp2")["msg"]
    stand_on(first)
    assert leave(node_name="cp3")["actions"] == ["remove cp3 from etcd"]
    assert etcd.peer_urls() == {member.peer_url for member in etcd.members[:2]}


def test_a_silent_member_is_neither_a_spare_nor_down(start):
    first, _, silent = start(3).members
    silent.freeze()
    first.await_success("get", "health")
    assert f"Cannot reach etcd {silent.url}: no complete answer" in refusal()
    stand_on(silent)
    assert "Cannot tell whether etcd keeps its quorum" in refusal()


def test_a_member_without_a_leader_is_not_down(start):
    start(2).members[1].kill()
    assert "cp1 runs, but reaches no quorum" in refusal()


def test_a_certificate_that_does_not_work_is_refused_until_it_is_renewed(start):
    etcd = start(1)

    def show(pair):
        etcd.files["cert_file"].write_text(pair.certificate)
        etcd.files["key_file"].write_text(pair.key)

    for pair in (etcd.authority.issue("root", days=-1), pki.Authority("other").issue("root"), pki.Pair("", "")):
        show(pair)
        assert refusal().startswith("Cannot tell whether etcd keeps its quorum without cp1.")
    show(etcd.authority.issue("root"))
    quorum.require_spare("cp1")


def test_a_full_member_still_votes_and_a_corrupt_one_is_no_spare(start):
    second = start(3).members[1]
    identifier = stacked.client(second.url).status().member_id

    def sound(alarm):
        stacked.local()._call("Maintenance/Alarm", {1: 1, 2: identifier, 3: alarm})

    sound(NOSPACE)
    assert "space exceeded" in second.run_etcdctl("put", "a", "b").stderr
    quorum.require_spare("cp1")
    sound(CORRUPT)
    assert "CORRUPT alarm for cp2" in refusal()
    stand_on(second)
    quorum.require_spare("cp2")


def test_a_learner_that_never_started_is_found_by_its_address(start):
    etcd = start(1)
    learner = etcd.add_learner()
    quorum.require_spare("cp1")
    elsewhere = leave(node_name="cp9", addresses=["127.0.0.1"])
    assert not elsewhere["changed"]
    assert f"etcd keeps the member at {learner.peer_url}, which never started" in elsewhere["warnings"]

    options = {"node_name": "cp2", "addresses": ["::1", learner.address]}
    assert not leave(check_only=True, **options)["changed"]
    plan = leave(check=True, **options)
    assert learner.peer_url in etcd.peer_urls()
    assert leave(**options) == plan
    assert (plan["actions"], etcd.peer_urls()) == (["remove cp2 from etcd"], {etcd.members[0].peer_url})
    assert not leave(**options)["changed"]

    etcd.etcdctl("member", "add", "cp3", "--learner", "--peer-urls=http://127.0.0.1:1")
    assert leave(node_name="cp3", addresses=["LocalHost"])["changed"]


def test_a_learner_may_restart_and_go_where_no_voter_may(start):
    etcd = start(3)
    first, _, dead = etcd.members
    learner = etcd.add_learner()
    learner.start("existing")
    learner.await_success("endpoint", "status")
    dead.kill()
    first.await_success("get", "health")
    assert "cp3 of its 3 members" in refusal()
    stand_on(learner)
    quorum.require_spare("cp4")
    stand_on(first)
    assert leave(node_name="cp4")["changed"]
    assert learner.peer_url not in etcd.peer_urls()


def test_a_member_of_another_name_is_neither_removed_by_its_address_nor_passed_over(start):
    etcd = start(2)
    message = leave(fails=True, node_name="old", addresses=[etcd.members[1].address])["msg"]
    assert "etcd has no member old, but its member cp2 has an address of that host" in message
    assert len(etcd.peer_urls()) == 2


@BOTH_SERVERS
def test_a_snapshot_is_that_of_etcdctl_and_takes_little_memory(start, tmp_path, http_apart):
    etcd = start(1, http_apart=http_apart)
    client = stacked.local()
    for number in range(40):
        assert client.swap(Entry(f"key-{number}"), bytes([number]) * MIB)
    assert client.get("key-7").value == b"\x07" * MIB
    with pytest.raises(Failed, match="request is too large") as raised:
        client.swap(Entry("large"), bytes(7 * MIB // 4))
    assert raised.value.code == grpc.INVALID_ARGUMENT

    tracemalloc.start()
    try:
        (path,) = outcome(snapshot.take, "before")["paths"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * MIB
    etcd.members[0].await_success("snapshot", "save", str(tmp_path / "theirs.db"))
    etcdutl = [programs.etcd() / "etcdutl", "--write-out=json", "snapshot"]
    files = (path, tmp_path / "theirs.db")
    ours, theirs = (json.loads(subprocess.check_output([*etcdutl, "status", file])) for file in files)
    assert (ours, ours["revision"]) == (theirs, 41)
    # A restore verifies the checksum that ends the file.
    subprocess.run([*etcdutl, "restore", path, f"--data-dir={tmp_path / 'restored'}"], check=True)


def test_a_snapshot_that_is_cut_leaves_no_file(start, tmp_path, monkeypatch):
    member = start(1).members[0]
    client = stacked.local()
    for number in range(12):
        client.swap(Entry(f"key-{number}"), bytes(MIB))
    stream = grpc.stream

    def dying(*arguments):
        for reply in stream(*arguments):
            member.kill()
            yield reply

    monkeypatch.setattr(grpc, "stream", dying)
    with pytest.raises(KubeError, match="Cannot reach etcd"):
        snapshot.take("before", Changes(False))
    assert list(tmp_path.glob("snapshots/*")) == []


def test_the_audit_tells_of_the_quota_of_alarms_and_of_learners(start, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "UPKEEP_DIR", str(tmp_path))
    etcd = start(1, flags=["--quota-backend-bytes=100000", "--backend-batch-limit=1"])
    with open(paths.ETCD_MANIFEST, "a") as manifest:
        manifest.write("    - --quota-backend-bytes=100000\n")
    assert health.examine(None, 0).findings == []
    assert any(etcd.members[0].run_etcdctl("put", f"k{n}", "x" * 10000).returncode for n in range(50))
    learner = etcd.add_learner()

    found = health.examine(None, 0)

    assert [finding.detail for finding in found.findings] == [
        "etcd has 0 MiB of its quota of 0",
        f"the member at {learner.peer_url} is a learner of etcd, and does not vote",
        "etcd has a NOSPACE alarm",
    ]
    assert found.figures["etcd_size"] > 0.8 * found.figures["etcd_quota"] == 80000
