"""A backup is read back whole, or refused with the cause."""

import io
import random
import tracemalloc

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.backup import archive, cipher
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.x509 import Certificate
from ansible_collections.baremetal.kube.plugins.plugin_utils import decryption
from support import backups, pki
from support.tables import rows

READERS = pytest.mark.parametrize("decrypted", [cipher.decrypted, decryption.decrypted], ids=["node", "controller"])
PASSPHRASE = "grüß 'dich' $x"


@READERS
@pytest.mark.parametrize("passphrase", [None, PASSPHRASE])
def test_it_comes_back_as_it_was_written(tmp_path, decrypted, passphrase):
    files = {f"/etc/{'long' * 40}/ü.yaml": bytes(range(256)), "/empty": b""}
    database, copy = backups.snapshot(random.Random(1).randbytes(3 << 20)), io.BytesIO()

    found = archive.read(backups.write(tmp_path / "b", files, database, passphrase), passphrase, decrypted, copy)

    assert {path: found.content(path) for path in found.files} == files
    assert (copy.getvalue(), found.size) == (database, len(database))


@READERS
@rows(("passphrase", "cause"), {"none": (None, "Give kube_backup_passphrase"), "another": ("x", "does not open it")})
def test_an_encrypted_one_needs_its_passphrase(tmp_path, decrypted, passphrase, cause):
    path = backups.write(tmp_path / "b", database=backups.snapshot(random.Random(1).randbytes(1 << 20)), passphrase="y")
    with pytest.raises(KubeError, match=cause):
        archive.read(path, passphrase, decrypted)


@pytest.mark.parametrize("kind", ["plain", "encrypted", "bare snapshot"])
def test_any_cut_or_changed_byte_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(decryption, "ITERATIONS", 1)
    monkeypatch.setattr(cipher, "OPTIONS", (*cipher.OPTIONS, "-iter", "1"))
    path, chance, passphrase = tmp_path / "b", random.Random(2), PASSPHRASE if kind == "encrypted" else None
    database = backups.snapshot(chance.randbytes(5000))
    backups.write(path, database=database, passphrase=passphrase)
    whole = database if kind == "bare snapshot" else path.read_bytes()
    path.write_bytes(whole)
    assert archive.read(str(path), passphrase, decryption.decrypted).size == len(database)
    # No checksum covers the time and the system in gzip's header.
    for at in [*chance.sample(range(10, len(whole)), 100), len(whole) - 1]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(KubeError, match=f"Cannot use {path}"):
                archive.read(str(path), passphrase, decryption.decrypted)


REFUSED = {
    "a newer format": ({"format": 2}, "from a newer release"),
    "a path that leads elsewhere": ({"files": {"/etc/../x": b""}}, "is not as its manifest says"),
    "a snapshot without its checksum": ({"database": backups.snapshot()[:-1] + b"?"}, "does not end with its checksum"),
}


@rows(("fields", "cause"), REFUSED)
def test_what_is_refused(tmp_path, fields, cause):
    with pytest.raises(KubeError, match=cause):
        archive.read(backups.write(tmp_path / "b", **fields), None, decryption.decrypted)


def test_a_bare_snapshot_shows_its_cluster_and_not_the_certificates_that_it_merely_stores(tmp_path):
    own, other = (pki.Authority().certificate for _ in range(2))
    stored = f"/registry/secrets/a/b ca.crt{other}/registry/configmaps/kube-system/kube-root-ca.crt\x00ca.crt{own}"
    (tmp_path / "b").write_bytes(backups.snapshot(bytes((1 << 20) - len(stored) + 200) + stored.encode()))

    assert archive.read(str(tmp_path / "b"), None, decryption.decrypted).ca_hashes == [Certificate(own).pin]


def test_memory_does_not_grow_with_the_snapshot(tmp_path):
    path = backups.write(tmp_path / "b", database=backups.snapshot(bytes(64 << 20)), passphrase=PASSPHRASE)
    tracemalloc.start()
    archive.read(path, PASSPHRASE, decryption.decrypted)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 16 << 20
