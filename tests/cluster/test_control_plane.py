"""One control plane with patches, from a failed init to a finished upgrade."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from labkit.traffic import eventually, get, kubectl
from support.clusters import EAGER_KUBELET
from support.site import Site
from support.upgrades import REMOVED_GATE, traces

PATCHES = "/etc/kubeadm-patches"
MANIFESTS = "/etc/kubernetes/manifests"
SCHEDULER_PATCH = f"{PATCHES}/kube-scheduler+json.yaml"
COMPONENTS = "pgrep --list-name '^(etcd|kube-apiserver|kube-controller|kube-scheduler)$'"
# kubeadm calls this once it has written the manifests, and before it waits for them.
WATCHER = f"""#!/bin/sh
case "$*" in "restart kubelet"*) [ -e /run/met ] || {COMPONENTS} > /run/met;; esac
exec /usr/bin/systemctl "$@"
"""


def patched(clusters):
    site = Site(clusters.lab, control_planes=1, workers=0)
    configure(site)
    write_patches(site, "--v=1")
    site.play("bootstrap")


def upgraded(clusters):
    site = clusters.get(patched)
    kubectl("create", "configmap", "before-the-upgrade")
    configure(site, "1.34.3")
    site.play("upgrade")


@pytest.fixture
def site(clusters):
    return clusters.get(patched)


def configure(site, version="1.33.4", **arguments):
    """Only the InitConfiguration names the directory, and the kubelet's health is not on loopback."""
    more = [{"kind": "InitConfiguration", "patches": {"directory": PATCHES}}]
    if arguments:
        more.append({"kind": "ClusterConfiguration", "apiServer": {"extraArgs": arguments}})
    site.set(
        "all",
        kube_version=version,
        kube_kubeadm_patches="{{ lab_kubeadm_patches + more }}",
        kube_kubelet_config={"healthzBindAddress": site.lab.address("cp1"), **EAGER_KUBELET},
        more=more,
    )


def write_patches(site, flag):
    operation = {"op": "add", "path": "/spec/containers/0/command/-", "value": flag}
    site.write("cp1", SCHEDULER_PATCH, json.dumps([operation]))


def scheduler(site):
    return site.sh("cp1", "pgrep -af '^kube-scheduler '")


def audited(site):
    return json.dumps(site.play("audit").report["nodes"]["cp1"]["findings"])


def server_version():
    return json.loads(kubectl("get", "--raw=/version").stdout)["gitVersion"]


def test_files_that_would_be_missing_are_refused(lab):
    site = Site(lab, control_planes=1, workers=0)
    configure(site, **{"audit-policy-file": "/etc/audit.yaml"})
    errors = site.refuse("bootstrap")
    assert "--audit-policy-file of kube-apiserver names /etc/audit.yaml, which no volume mounts" in errors
    assert f"patches.directory is {PATCHES}, and this host has no such directory" in errors


def test_a_failed_init_quotes_the_crash_and_resumes_with_a_longer_timeout(lab, clusters):
    site = Site(lab, control_planes=1, workers=0)
    configure(site)
    write_patches(site, "--no-such-flag")
    # An API server that is still starting would be named first, and on a busy machine it needs over 20 s.
    errors = site.fail("bootstrap", kube_control_plane_timeout=35).errors
    (headline,) = {line for line in errors.splitlines() if "`kubeadm init` failed" in line}
    assert headline.endswith("kube-scheduler is not healthy: Error: unknown flag: --no-such-flag"), errors
    assert "kube-apiserver" in site.sh("cp1", COMPONENTS)

    write_patches(site, "--v=1")
    with site.file("cp1", "/usr/local/sbin/systemctl", WATCHER, "755"):
        assert ("cp1", "resume kubeadm init as cp1") in site.play("bootstrap").actions
    assert site.sh("cp1", "cat /run/met") == ""
    assert "--v=1" in scheduler(site)
    assert f"{site.lab.address('cp1')}:10248" in site.sh("cp1", "ss -ltn")
    clusters.keep(patched)


@pytest.mark.shares_cluster
def test_a_changed_patch_and_a_hand_edit_are_found_and_converged(site):
    write_patches(site, "--v=2")
    manifest = f"{MANIFESTS}/kube-controller-manager.yaml"
    site.sh("cp1", f"sed 's/--leader-elect=true/--leader-elect=false/' {manifest} > /root/m; mv /root/m {manifest}")
    found = audited(site)
    assert ("cp1", "kube-scheduler") in site.play("bootstrap").restarts
    assert "--v=2" in scheduler(site)
    assert "--leader-elect=true" in site.sh("cp1", "pgrep -af '^kube-controller-manager '")
    assert site.sh("cp1", "grep -l leader-elect=false /var/lib/baremetal-kube/replaced/kube-controller-manager.yaml.*")
    assert "the patches for kube-scheduler are not the ones last applied" in found
    assert f"{manifest} is not as the last run left it" in found


@pytest.mark.extended
def test_after_an_interrupted_change_the_files_that_worked_come_back_with_the_api_down(site):
    manifest = f"{MANIFESTS}/kube-apiserver.yaml"
    working = site.sh("cp1", f"cat {manifest}")
    configure(site, **{"no-such-flag": "1"})
    with ThreadPoolExecutor() as pool:
        cut = pool.submit(site.fail, "bootstrap")
        eventually(lambda: site.sh("cp1", f"grep no-such-flag {manifest}"))
        # The module is the process that holds the node's lock.
        site.sh("cp1", "kill -9 $(find /proc/[0-9]*/fd -lname /run/baremetal-kube.lock 2> /dev/null | cut -d/ -f3)")
        cut.result()
    eventually(lambda: site.sh("cp1", "grep -r no-such-flag /var/log/pods/kube-system_kube-apiserver*"))

    configure(site, **{"nor-this-one": "1"})
    errors = site.fail("bootstrap").errors
    assert "kube-apiserver exits soon after each start: Error: unknown flag: --nor-this-one" in errors
    assert "The earlier settings were restored" in errors
    assert site.sh("cp1", f"cat {manifest}") == working
    assert server_version() == "v1.33.4"


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_feature_gate_that_the_target_has_lost_stops_the_upgrade(site):
    before = traces(site)
    errors = site.refuse("upgrade", kube_version="1.34.3", kube_feature_gates={REMOVED_GATE: True})
    assert errors.count(f"unrecognized feature gate: {REMOVED_GATE}") == 5, errors
    assert "has 5 problems" in errors
    assert traces(site) == before


def test_an_upgrade_that_undid_itself_blocks_other_runs_until_it_finishes_with_its_patches(site, clusters):
    (patch,) = json.loads(site.sh("cp1", f"cat {SCHEDULER_PATCH}"))
    kubectl("create", "configmap", "before-the-upgrade")
    configure(site, "1.34.3")
    site.kill_at("cp1", '"stop kubelet"', "upgrade", seconds=300)
    site.sh("cp1", "systemctl start baremetal-kube-undo.service")
    assert "1.33.4" in site.sh("cp1", "/usr/local/bin/kubelet --version")

    configure(site, None, v="1")
    assert "An upgrade has not finished on this control plane" in site.refuse("bootstrap")
    assert server_version() == "v1.34.3"
    configure(site)
    assert "An upgrade has not finished on this control plane" in audited(site)

    configure(site, "1.34.3")
    site.play("upgrade")
    working = site.sh("cp1", COMPONENTS)
    assert len(working.splitlines()) == 4
    assert get("node", "cp1")["status"]["nodeInfo"]["kubeletVersion"] == server_version() == "v1.34.3"
    assert patch["value"] in scheduler(site)
    assert site.play("bootstrap").changed == set()
    assert audited(site) == "[]"
    # The new kubelet had replaced them before the upgrade ended.
    assert site.sh("cp1", COMPONENTS) == working
    clusters.keep(upgraded)


def test_the_snapshot_from_before_the_upgrade_restores(clusters):
    site = clusters.get(upgraded)
    kubectl("delete", "configmap", "before-the-upgrade")
    snapshot = site.sh("cp1", "ls /var/lib/baremetal-kube/etcd-snapshots/*").split()[0]

    site.predicted("restore", kube_restore_path=snapshot, kube_restore_host="cp1", kube_restore_confirm=True)

    kubectl("get", "configmap", "before-the-upgrade")
    assert server_version() == "v1.34.3"
    assert audited(site) == "[]"
