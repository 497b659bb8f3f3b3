"""Reads and commits the log of real etcd members."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.rebuild import wal
from support.etcd import Etcd


def log_directory(etcd, member):
    return str(etcd.directory / f"{member.name}.etcd/member/wal")


def leader_of(etcd):
    def leads(member):
        status = member.etcdctl("endpoint", "status")[0]["Status"]
        return status["leader"] == status["header"]["member_id"]

    return next(filter(leads, etcd.members))


def alone_with_an_entry_that_it_does_not_know_committed(etcd):
    """A follower is in that state for a moment with every write, and the leader may have acknowledged it by then."""
    leader = leader_of(etcd)
    for member in etcd.members:
        if member is not leader:
            member.freeze()
    before = wal.read(log_directory(etcd, leader)).index
    assert leader.run_etcdctl("put", "last", "write", "--command-timeout=1s").returncode
    assert wal.read(log_directory(etcd, leader)).index > before
    for member in etcd.members:
        member.kill()
    return leader


def keys_after_a_forced_start(etcd, member):
    etcd.flags = ["--force-new-cluster"]
    member.start()
    member.await_success("get", "health")
    return member.etcdctl("get", "last", "--keys-only").get("count", 0)


@pytest.mark.parametrize(("commits", "kept"), [(True, 1), (False, 0)], ids=["committed", "as etcd leaves it"])
def test_a_forced_start_keeps_the_last_write_only_once_the_log_is_committed(tmp_path, commits, kept):
    with Etcd(tmp_path, 3) as etcd:
        survivor = alone_with_an_entry_that_it_does_not_know_committed(etcd)
        logs = {member: wal.read(log_directory(etcd, member)) for member in etcd.members}
        assert max(logs, key=lambda member: (logs[member].term, logs[member].index)) is survivor
        assert len({log.cluster for log in logs.values()}) == 1
        if commits:
            wal.commit_all(log_directory(etcd, survivor))

        assert keys_after_a_forced_start(etcd, survivor) == kept


def test_a_record_that_a_power_cut_has_torn_is_left_out(tmp_path):
    with Etcd(tmp_path, 3) as etcd:
        survivor = alone_with_an_entry_that_it_does_not_know_committed(etcd)
        whole = wal.read(log_directory(etcd, survivor))
        with open(whole.path, "r+b") as stream:
            stream.seek(whole.end)
            stream.write((2048).to_bytes(8, "little") + b"\x08\x02\x10\x01\x1a\xf9\x0f")

        assert wal.read(log_directory(etcd, survivor)) == whole
        wal.commit_all(log_directory(etcd, survivor))
        assert keys_after_a_forced_start(etcd, survivor) == 1
