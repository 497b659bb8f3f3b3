"""A cluster of one control plane is backed up, lost and restored. Its Secrets are encrypted with the operator's key."""

import base64
import json
import secrets
import stat
import subprocess
import tarfile

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support import kills
from support.site import Site, assert_no_secret
from support.workload import await_heartbeat, container_of

BACKUPS, REPLACED = "/var/lib/baremetal-kube/backups", "/var/lib/baremetal-kube/replaced"
KEYS = "/etc/encryption/keys.yaml"
PASSPHRASE = "a long % $HOME passphrase"
ENCRYPTION = {
    "kind": "ClusterConfiguration",
    "apiServer": {
        "extraArgs": {"encryption-provider-config": KEYS},
        "extraVolumes": [
            {"name": "keys", "hostPath": "/etc/encryption", "mountPath": "/etc/encryption", "readOnly": True}
        ],
    },
}
CONFIRMED = {"kube_restore_confirm": True}


def encryption_keys():
    key = {"name": "first", "secret": base64.b64encode(secrets.token_bytes(32)).decode()}
    resources = [{"resources": ["secrets"], "providers": [{"secretbox": {"keys": [key]}}, {"identity": {}}]}]
    return json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    )


def with_secrets(clusters):
    site = Site(clusters.lab, control_planes=1, workers=1)
    site.set("all", kube_kubeadm_patches="{{ lab_kubeadm_patches + [patch] }}", patch=ENCRYPTION, kube_backup_keep=2)
    site.update("all", kube_backup_passphrase=PASSPHRASE)
    site.write("cp1", KEYS, encryption_keys(), "600")
    site.play("bootstrap")
    kubectl("create", "secret", "generic", "precious", "--from-literal=word=hunter2")
    eventually(lambda: traffic.apply(traffic.pod("survivor", "w1")))
    traffic.addresses("survivor")


@pytest.fixture
def site(clusters):
    return clusters.get(with_secrets)


def secret():
    return base64.b64decode(get("secret", "precious")["data"]["word"]).decode()


def by_its_timer(site):
    site.sh("cp1", "systemctl start baremetal-kube-backup.service")
    return site.sh("cp1", f"ls -d {BACKUPS}/*").split()[-1]


@pytest.mark.shares_cluster
def test_a_backup_is_proven_and_fetched_and_opens_with_openssl_and_tar(site, tmp_path):
    path, processes = tmp_path / "new/backup", "ctr -n k8s.io containers ls -q | sort; pgrep -x 'etcd|kube-apiserver'"
    before = site.sh("cp1", processes)

    run = site.predicted("backup", "-vvv", kube_backup_path=str(path))

    assert_no_secret(run.output, PASSPHRASE)
    (objects,) = [record["result"]["objects"] for record in run.records if "objects" in record["result"]]
    assert objects > len(get("clusterroles,clusterrolebindings")["items"])
    assert site.sh("cp1", processes) == before
    assert site.sh("cp1", f"find {BACKUPS} -mindepth 1 ! -perm 600") == ""
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    decrypt = ["openssl", "enc", "-d", "-aes-256-cbc", "-pbkdf2", "-iter", "600000", "-pass", "stdin", "-in", path]
    subprocess.run([*decrypt, "-out", tmp_path / "plain"], input=PASSPHRASE, text=True, check=True)
    with tarfile.open(tmp_path / "plain") as archive:
        assert {"manifest.json", "etcd.db", f"files{KEYS}", "files/etc/kubernetes/pki/ca.key"} <= set(
            archive.getnames()
        )


@pytest.mark.shares_cluster
def test_a_backup_whose_key_does_not_open_its_secrets_fails_the_rehearsal_and_is_not_fetched(site, tmp_path):
    working = site.sh("cp1", f"cat {KEYS}")
    site.write("cp1", KEYS, encryption_keys(), "600")

    errors = site.fail("backup", kube_backup_path=str(tmp_path)).errors

    site.write("cp1", KEYS, working, "600")
    assert "failed its rehearsal" in errors
    assert "/api/v1/secrets" in errors
    assert list(tmp_path.iterdir()) == []


@pytest.mark.shares_cluster
def test_a_backup_killed_after_a_changing_task_is_healed_by_the_next(site, tmp_path, capsys):
    asked = {"kube_backup_path": str(tmp_path / "backup")}
    for point in kills.points(site.play("backup", "--check", **asked), 1, capsys):
        site.kill_after(point, "backup", **asked)

        site.play("backup", **asked)

        assert [path.name for path in tmp_path.iterdir()] == ["backup"]
        assert len(site.sh("cp1", f"ls -A {BACKUPS}").split()) == 2


@pytest.mark.shares_cluster
def test_the_timer_keeps_the_newest_and_leaves_room_and_the_audit_tells_when_it_fails(site):
    assert "'weakly' is not a systemd calendar" in site.refuse("bootstrap", kube_backup_schedule="weakly")
    site.set("cp1", kube_backup_schedule="*:*:*", kube_backup_directory="/srv/small")
    site.sh("cp1", "mkdir -p /srv/small; mount -t tmpfs -o size=1m tmpfs /srv/small")
    assert site.play("bootstrap", "--limit=cp1").restarts == set()
    assert site.sh("cp1", "systemctl is-active baremetal-kube-backup.timer") == "active\n"
    site.sh("cp1", "! systemctl start baremetal-kube-backup.service")

    found = [detail for kind, detail in site.findings("cp1") if kind == "backup"]

    assert site.sh("cp1", "ls -A /srv/small; umount /srv/small") == ""
    site.set("cp1")
    site.play("bootstrap", "--limit=cp1")
    assert "the last backup failed: The disk of /srv/small has 1 MiB free" in found[0]
    assert "and one was due at" in found[1]
    taken = [by_its_timer(site) for _ in range(3)]
    assert site.sh("cp1", f"ls -d {BACKUPS}/*").split()[-1] == taken[-1]
    assert len(site.sh("cp1", f"ls {BACKUPS}").split()) == 2
    assert site.findings("cp1") == []


@pytest.mark.shares_cluster
def test_the_only_control_plane_is_wiped_and_restored(site, tmp_path):
    path, damaged = tmp_path / "backup", tmp_path / "damaged"
    site.play("backup", kube_backup_path=str(path))
    damaged.write_bytes(path.read_bytes()[:-100])
    kubectl("create", "configmap", "after-the-backup")
    running, processes = container_of("survivor"), site.sh("w1", "pgrep -x 'nc|kube-proxy'")
    site.lab.wipe("cp1")
    asked = {"kube_restore_path": str(path)}

    assert "kube_restore_confirm is not true" in site.refuse("restore", **asked)
    assert "does not open it" in site.refuse("restore", **asked | {"kube_backup_passphrase": "other"}, **CONFIRMED)
    assert "It is damaged" in site.refuse("restore", **asked | {"kube_restore_path": str(damaged)}, **CONFIRMED)
    run = site.predicted("restore", "-vvv", **asked, **CONFIRMED)

    assert_no_secret(run.output, PASSPHRASE)
    assert run.standing == {"cp1": "rebuild"}
    assert secret() == "hunter2"
    assert "NotFound" in kubectl("get", "configmap", "after-the-backup", check=False).stderr
    await_heartbeat("w1")
    traffic.assert_runs_a_pod("w1", "survivor")
    assert (container_of("survivor"), site.sh("w1", "pgrep -x 'nc|kube-proxy'").split()[:2]) == (
        running,
        processes.split(),
    )
    site.assert_converged()


@pytest.mark.shares_cluster
def test_a_restore_killed_after_a_changing_task_is_healed_by_the_next_and_loses_no_data(site, capsys):
    asked = {"kube_restore_path": by_its_timer(site), "kube_restore_host": "cp1", **CONFIRMED}
    running = container_of("survivor")
    for point in kills.points(site.play("restore", "--check", **asked), 1, capsys):
        kubectl("create", "configmap", f"written-before-kill-{point}")
        kubectl("delete", "secret", "precious")
        site.kill_after(point, "restore", **asked)

        site.play("restore", **asked)

        assert (secret(), container_of("survivor")) == ("hunter2", running)
        assert site.sh("cp1", f"grep -rl written-before-kill-{point} {REPLACED}")
        site.assert_converged()


@pytest.mark.extended
def test_a_cluster_whose_certificates_have_all_expired_is_healed_by_one_run(site):
    current, pki = "/var/lib/kubelet/pki/kubelet-client-current.pem", "/etc/kubernetes/pki"
    site.sh("cp1", "systemctl disable --now baremetal-kube-upkeep.timer")
    for host in ("cp1", "w1"):
        key = site.sh(host, f"openssl pkey -in {current}")
        request = site.sh(host, f"openssl req -new -key {current} -subj /O=system:nodes/CN=system:node:{host}")
        ended = site.sh("cp1", f"openssl x509 -req -CA {pki}/ca.crt -CAkey {pki}/ca.key -days -1", input=request)
        site.sh(host, f"cat > {current}", input=ended + key)
    site.shorten_certificates("cp1", "1s")
    for host in ("cp1", "w1"):
        site.sh(host, "sync")
        site.lab.stop(host)
        site.lab.start(host)

    check, run = site.play("bootstrap", "--check"), site.play("bootstrap")

    assert check.changed < run.changed
    assert check.restarts == run.restarts
    assert ("w1", "replace the kubelet's certificate, which has expired") in run.actions
    await_heartbeat("w1")
    assert secret() == "hunter2"
    site.play("audit", kube_audit_fail_on_drift=True)
