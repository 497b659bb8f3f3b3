"""Input that must not be passed over, on a cluster whose worker keeps its kubelet's state in a place of its own."""

import json
import re

import pytest
import yaml
from labkit.traffic import kubectl
from support.site import Site

DROP_INS = "/etc/kubernetes/kubelet.conf.d"
ROOT = "/var/srv/kubelet"
THEIRS = {
    "apiVersion": "v1",
    "kind": "Config",
    "current-context": "prod",
    # Nothing listens there.
    "clusters": [{"name": name, "cluster": {"server": "https://127.0.0.1:1"}} for name in ("kubernetes", "stage")],
    "users": [{"name": "kubernetes-admin", "user": {"token": "theirs"}}],
    "contexts": [
        {"name": "prod", "context": {"cluster": "kubernetes", "user": "kubernetes-admin"}},
        {"name": "stage", "context": {"cluster": "stage", "user": "kubernetes-admin"}},
    ],
}
FLAGS = {"root-dir": ROOT, "healthz-port": 10248, "manifest-url-header": "X-Api-Key-Of-Site:hunter2"}
# kubeadm writes such zeros, and people copy them.
DURATIONS = """
    cpuManagerReconcilePeriod evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency
    imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout
    shutdownGracePeriod streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod"""
CONFIG = {
    **dict.fromkeys(DURATIONS.split(), "0s"),
    "authentication": {"webhook": {"cacheTTL": "0s"}},
    "authorization": {"webhook": {"cacheAuthorizedTTL": "0s", "cacheUnauthorizedTTL": "0s"}},
    "logging": {"flushFrequency": 0, "options": {}},
    "memorySwap": {},
    "kubeReserved": {},
    "allowedUnsafeSysctls": [],
    "healthzPort": 10248,
}


def blank(lab):
    site = Site(lab, control_planes=1, workers=1)
    site.set("w1", kube_kubelet_extra_args=FLAGS, kube_kubelet_config=CONFIG)
    return site


def beside_their_contexts(clusters):
    site = blank(clusters.lab)
    site.lab.kubeconfig.write_text(yaml.safe_dump(THEIRS))
    site.play("bootstrap")


@pytest.fixture
def site(clusters):
    return clusters.get(beside_their_contexts)


def our_context(site):
    return yaml.safe_load(site.lab.kubeconfig.read_text())["contexts"][-1]["name"]


def test_a_file_that_is_no_kubeconfig_stops_the_first_run(lab):
    site = blank(lab)
    site.lab.kubeconfig.write_text("my notes")
    assert "It is not a kubeconfig" in site.refuse("bootstrap")
    assert site.lab.kubeconfig.read_text() == "my notes"


def test_a_bootstrap_keeps_the_users_contexts_and_the_kubelets_secret(lab, clusters):
    site = blank(lab)
    site.lab.kubeconfig.write_text(yaml.safe_dump(THEIRS))
    run = site.play("bootstrap", "-vvv")
    found = yaml.safe_load(site.lab.kubeconfig.read_text())
    assert {key: value[:-1] if isinstance(value, list) else value for key, value in found.items()} == THEIRS

    report = kubectl(f"--context={our_context(site)}", "get", "--raw=/api/v1/nodes/w1/proxy/configz").stdout
    assert list(json.loads(report)["kubeletconfig"]["staticPodURLHeader"]) == ["X-Api-Key-Of-Site"]
    assert site.sh("w1", f"stat --format=%a $(grep -rl hunter2 {DROP_INS})").split() == ["600"]
    seen = run.output + site.sh("w1", "journalctl --no-pager; cat /proc/$(pidof kubelet)/cmdline")
    assert f"--root-dir={ROOT}" in seen
    assert re.findall(r".{0,200}hunter2", seen) == []
    clusters.keep(beside_their_contexts)


@pytest.mark.shares_cluster
def test_a_run_finds_its_cluster_in_a_file_whose_current_context_is_another(site):
    site.update("w1", kube_node_labels="a=b")
    run = site.play("bootstrap", "--limit=w1", kube_api_kubeconfig=str(site.lab.kubeconfig))
    assert "a=b" in kubectl(f"--context={our_context(site)}", "get", "node", "w1", "--show-labels").stdout
    assert yaml.safe_load(site.lab.kubeconfig.read_text())["current-context"] == "prod"
    assert ("w1", "containerd") not in run.restarts


@pytest.mark.shares_cluster
def test_a_worker_alone_is_refused_with_every_cause(site):
    later = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nallowedUnsafeSysctls: ["net.*"]\n'
    with site.file("w1", f"{DROP_INS}/90-site.conf", later):
        errors = site.refuse(
            "bootstrap",
            "--limit=w1",
            kube_dns_domain="corp.test",
            kube_proxy_mode="iptables",
            kube_encrypt_secret_data=True,
            kube_kubelet_extra_args={"pod-manifest-path": "/srv"},
        )
    expected = (
        f"{DROP_INS}/90-site.conf overrides",
        "corp.test is not the cluster's cluster.local",
        "iptables is not the cluster's nftables",
        "Secrets would not be encrypted",
        f"--root-dir cannot change from '{ROOT}'",
        "staticPodPath cannot change",
    )
    assert [phrase for phrase in expected if phrase not in errors] == [], errors


def test_a_reset_takes_the_kubelets_state_from_its_root_and_leaves_the_rest(site):
    site.write("w1", f"{ROOT}/theirs", "kept")
    assert f"{ROOT}/cpu_manager_state" in site.sh("w1", f"find {ROOT}").split()
    # The pods outlive it.
    site.sh("w1", "systemctl stop containerd; pgrep --exact kube-proxy")
    site.play("reset", kube_reset_hosts="w1", kube_reset_confirm=True)
    site.sh("w1", "! pgrep --exact kube-proxy")
    assert site.sh("w1", f"find {ROOT} ! -type d").split() == [f"{ROOT}/theirs"]
