"""The cluster of examples/production.yml, with a chart of the tests' own in place of Cilium's."""

import base64
import shutil

import pytest
import yaml
from labkit import traffic
from labkit.paths import CHECKOUT
from labkit.shell import wait_for
from labkit.traffic import eventually, get, kubectl
from support import charts, issuer
from support.clusters import EAGER_KUBELET
from support.encryption import AUDIT_LOG, at, keys, new_secret
from support.site import Site, assert_no_secret

EXAMPLE = CHECKOUT / "examples/production.yml"
CONTROL_PLANES = ("cp1", "cp2", "cp3")
pytestmark = pytest.mark.extended


def blank(lab):
    site, chart = Site(lab, control_planes=3, workers=1), lab.state_dir / "network"
    variables = yaml.safe_load(EXAMPLE.read_text())["all"]["vars"]
    variables["kube_authentication"]["jwt"][0]["issuer"] |= {
        "url": issuer.URL,
        "certificateAuthority": issuer.AUTHORITY.certificate,
    }
    shutil.rmtree(chart, ignore_errors=True)
    of_the_lab = {
        "kube_version": "1.34.3",
        "kube_api_vip": "192.0.2.100",
        "kube_admin_kubeconfig_path": str(lab.kubeconfig),
        "kube_pod_subnets": "198.18.0.0/16",
        "kube_service_subnets": "198.19.0.0/16",
        "kube_kubelet_config": EAGER_KUBELET,
        "kube_cilium_chart": charts.write(chart, charts.NETWORK),
    }
    site.set("all", **variables | of_the_lab)
    # The root of a lab host is an overlay, which cannot hold another.
    for host in lab.names():
        site.sh(host, "mkdir /var/data; ln -s var/data /data")
    return site


def production(clusters):
    blank(clusters.lab).play("bootstrap")


@pytest.fixture
def site(clusters):
    return clusters.get(production)


def test_one_run_makes_it_and_a_second_changes_nothing(lab, clusters):
    site = blank(lab)
    assert len(EXAMPLE.read_text().splitlines()) < 40

    run = site.predicted("bootstrap")

    ready = {
        each["status"]
        for node in get("nodes")["items"]
        for each in node["status"]["conditions"]
        if each["type"] == "Ready"
    }
    assert ready == {"True"}
    (key,) = {key for host in CONTROL_PLANES for key in keys(site, host)}
    assert_no_secret(run.output, key)
    site.assert_converged()
    clusters.keep(production)


@pytest.mark.shares_cluster
def test_root_is_refused_and_the_pods_of_kubeadm_and_of_exempt_namespaces_run(site):
    with pytest.raises(Exception, match='violates PodSecurity "restricted:latest"'):
        eventually(lambda: traffic.apply(traffic.pod("root", "w1")), 1)
    kubectl("create", "namespace", "storage")
    pod = traffic.pod("root", "w1")
    eventually(lambda: traffic.apply({**pod, "metadata": {"name": "root", "namespace": "storage"}}))
    for namespace in ("storage", "kube-system"):
        kubectl("wait", f"--namespace={namespace}", "--for=condition=Ready", "--timeout=60s", "pods", "--all")
    uid = get("pod", "--namespace=storage", "root")["metadata"]["uid"]
    site.sh("w1", f"test -d /data/kubelet/pods/{uid}; test -d /data/containerd/io.containerd.content.v1.content")
    for unit in ("kubelet", "containerd"):
        assert f"/data/{unit}" in site.sh("w1", f"systemctl show --property=RequiresMountsFor {unit}")


@pytest.mark.shares_cluster
def test_a_token_of_the_issuer_opens_the_api_with_the_rights_from_the_manifests(site, tmp_path):
    def ask(**claims):
        anonymous = ("--kubeconfig=/dev/null", "--insecure-skip-tls-verify", at(site, "cp1"))
        return kubectl(*anonymous, f"--token={issuer.token(aud='kubernetes', sub='ada', **claims)}", "get", "nodes")

    with issuer.serving(tmp_path):
        eventually(lambda: ask(groups=["operators"]))
        with pytest.raises(Exception, match='User "oidc:ada" cannot list'):
            ask()


@pytest.mark.shares_cluster
def test_the_audit_shows_drift_of_an_add_on_and_the_benchmark_is_no_drift(site):
    kubectl("delete", "clusterrolebinding", "operators")
    report = site.play("audit").report
    assert report["problems"] == ["A run would create ClusterRoleBinding operators."]
    assert {row["state"] for row in report["nodes"].values()} == {"ok"}
    assert [report["nodes"]["cp1"]["benchmark"][number] for number in ("1.2.15", "1.2.28", "1.2.11")] == [
        True,
        True,
        False,
    ]
    assert site.predicted("bootstrap").actions == {("cp1", "create ClusterRoleBinding operators")}


@pytest.mark.shares_cluster
def test_a_pod_has_time_to_stop_when_its_node_shuts_down(site):
    volume = {"name": "host", "hostPath": {"path": "/var/tmp"}}
    pod = traffic.pod("slow", "w1", volumes=[volume], terminationGracePeriodSeconds=8)
    pod["metadata"]["namespace"] = "kube-system"
    pod["spec"]["containers"][0] |= {
        "volumeMounts": [{"name": "host", "mountPath": "/host"}],
        "lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", "sleep 6; echo in time > /host/stopped"]}}},
    }
    traffic.apply(pod)
    kubectl("wait", "--namespace=kube-system", "--for=condition=Ready", "pod/slow")

    site.sh("w1", "systemctl poweroff", check=False)

    wait_for("w1 to be off", lambda: not site.is_running("w1"))
    site.lab.start("w1")
    assert site.sh("w1", "cat /var/tmp/stopped") == "in time\n"
    kubectl("delete", "--namespace=kube-system", "pod/slow")


@pytest.mark.shares_cluster
def test_an_invalid_audit_policy_is_undone_and_a_valid_one_is_in_force(site):
    refused = site.fail("bootstrap", kube_audit_policy={"rules": [{"level": "None", "omitStages": ["Never"]}]})
    assert "The earlier settings were restored, and this control plane is healthy" in refused.errors
    assert {host for host, _ in refused.changed} == {"cp1"}
    site.update("all", kube_audit_policy=[{"level": "RequestResponse", "verbs": ["create"], "namespaces": ["default"]}])

    run = site.predicted("bootstrap")

    assert run.restarts == {(host, "kube-apiserver") for host in CONTROL_PLANES}
    for host in CONTROL_PLANES:
        kubectl(at(site, host), "create", "configmap", host, "--from-literal=text=for-all-to-see")
        name, text = new_secret(at(site, host))
        log = site.sh(host, f"cat {AUDIT_LOG}")
        assert ("for-all-to-see" in log, name in log, base64.b64encode(text.encode()).decode() in log) == (
            True,
            True,
            False,
        )
