"""kube_helm_releases, with the real helm and a real API server that has no controllers."""

import functools
import os
import subprocess

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients.kubeconfig import InContext
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import addons as bundled
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import order
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.build import build
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.charts import chart_of
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.reader import Reader
from ansible_collections.baremetal.kube.plugins.plugin_utils.helm import Helm
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import addons
from labkit import programs
from labkit.shell import call, wait_for
from support import bundles, charts, nodes

SETTINGS = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "settings"},
    "data": {"text": "{{ .Values.text }}"},
}
POD = {"containers": [{"name": "a", "image": "{{ .Values.image }}"}]}
# It never becomes available here.
WEB = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": POD}},
}


@pytest.fixture(autouse=True)
def _helm(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{programs.helm()}:{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "*")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"HELM_{name}_HOME", str(tmp_path / "helm"))


def releases(**variables):
    findings = Findings()
    found = addons.plan(nodes.rendered(control_plane=True, **variables).spec, None, 3, findings)
    findings.stop_if_any("The plan")
    return found.releases


@pytest.fixture
def run(apiserver, node_name):
    def run(chart, check_mode=False, bundle=None, timeout=60, **fields):
        (release,) = releases(helm_releases={"name": "app", "namespace": node_name, "chart": chart, **fields})
        source, changes = functools.partial(chart_of, bundle=bundle, timeout=20), Changes(check_mode)
        Helm(InContext(str(apiserver.admin_kubeconfig), ""), source, "1.34.3", timeout).converge(
            release, changes, "cp1"
        )
        return changes.actions

    run.text = lambda: apiserver.admin.get(f"/api/v1/namespaces/{node_name}/configmaps/settings")["data"]["text"]
    run.helm = ["helm", f"--kubeconfig={apiserver.admin_kubeconfig}", f"--namespace={node_name}"]
    return run


def test_a_release_is_installed_upgraded_and_put_right_after_a_change_by_hand(run, tmp_path, node_name):
    chart = charts.write(tmp_path / "app", SETTINGS)
    assert (
        run(chart, True, values={"text": "a"})
        == run(chart, values={"text": "a"})
        == [f"install the release {node_name}/app"]
    )
    assert run(chart, values={"text": "a"}) == []
    call(*run.helm, "upgrade", "app", chart, "--set=text=mine")
    assert run(chart, values={"text": "a"}) == [f"upgrade the release {node_name}/app, with other values for text"]
    assert run.text() == "a"


def test_an_upgrade_that_does_not_come_to_work_is_rolled_back(run, tmp_path):
    run(charts.write(tmp_path / "one/app", SETTINGS), values={"text": "a"})
    with pytest.raises(KubeError, match="back at its revision 1"):
        run(charts.write(tmp_path / "two/app", SETTINGS, WEB), timeout=2, values={"text": "b", "image": "web:1"})
    assert run.text() == "a"


def test_a_helm_that_was_killed_does_not_block_the_next_run(run, tmp_path):
    chart = charts.write(tmp_path / "app", SETTINGS, WEB)
    with subprocess.Popen(
        [*run.helm, "install", "app", chart, "--create-namespace", "--wait", "--set=image=web:1"]
    ) as helm:
        wait_for("a pending release", lambda: "pending" in call(*run.helm, "history", "app", check=False).stdout)
        helm.kill()
    run(chart, values={"text": "a", "image": "web:1"}, wait=False, timeout=2)
    assert run.text() == "a"


def test_a_release_of_someone_else_does_not_lose_its_values(run, tmp_path):
    chart = charts.write(tmp_path / "app", SETTINGS)
    call(*run.helm, "install", "app", chart, "--create-namespace", "--set=text=mine")
    with pytest.raises(KubeError, match="values that it would lose: text"):
        run(chart, True)
    assert run(chart, values={"text": "ours"})


def test_check_mode_finds_a_chart_that_does_not_render(run, tmp_path):
    with pytest.raises(KubeError, match="nil pointer"):
        run(charts.write(tmp_path / "app", {**SETTINGS, "data": {"a": "{{ .Values.no.such }}"}}), True)


def test_a_bundle_carries_the_chart_and_the_images(run, tmp_path, node_name):
    path = str(tmp_path / "bundle.tar")
    with bundles.Web() as web:
        charts.write(tmp_path / "app", SETTINGS, WEB)
        release = {"repo": charts.publish(web, tmp_path / "app"), "version": "1.0.0", "wait": False}
        release["values"] = {"text": "a", "image": f"{web.host}/web:1"}
        wanted = releases(helm_releases={"name": "app", "namespace": node_name, "chart": "app", **release})
        spec, objects = (
            bundles.host(web.variables()).spec,
            [{"spec": {"initContainers": [{"image": f"{web.host}/job:1"}]}}],
        )
        for name in ("web:1", "job:1"):
            web.image(name)
        for is_changed in (True, False):
            changes, only_addons = Changes(False), order.Order(architectures=["amd64"])
            web.requests.clear()
            with bundled.added(only_addons, objects, wanted, spec, path):
                build(path, only_addons, str(tmp_path), changes)
            assert (changes.changed, bool(web.requests)) == (is_changed, is_changed)
    assert Reader(path).manifest().extra_images == [f"{web.host}/job:1", f"{web.host}/web:1"]
    run("app", bundle=path, **release)
    assert run.text() == "a"
    with pytest.raises(KubeError, match=r"lacks app 2\.0\.0"):
        run("app", bundle=path, **{**release, "version": "2.0.0"})


def test_the_values_of_cilium_follow_the_inventory():
    given = {"cni": "cilium", "cilium_version": "1.19.1", "proxy_mode": "none", "pod_subnets": "10.8.0.0/16"}
    (release,) = releases(**given, cilium_values={"ipam": {"operator": {"clusterPoolIPv4MaskSize": 25}}})
    assert (release.title, release.repo) == ("kube-system/cilium", "https://helm.cilium.io")
    assert release.values == {
        "ipv4": {"enabled": True},
        "ipv6": {"enabled": False},
        "ipam": {
            "mode": "cluster-pool",
            "operator": {"clusterPoolIPv4PodCIDRList": ["10.8.0.0/16"], "clusterPoolIPv4MaskSize": 25},
        },
        "k8sServiceHost": "api.test",
        "k8sServicePort": 6443,
        "kubeProxyReplacement": True,
    }


def test_a_remote_chart_needs_its_version_and_takes_no_login():
    with pytest.raises(KubeError, match=r"Give the version of oci://r\.test/app"):
        releases(helm_releases={"name": "app", "chart": "oci://r.test/app"})
    with pytest.raises(KubeError, match="holds a login") as refusal:
        releases(helm_releases={"name": "app", "chart": "app", "repo": "https://me:hunter2@r.test"})
    assert "hunter2" not in str(refusal.value)
