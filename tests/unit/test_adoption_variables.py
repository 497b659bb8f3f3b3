"""The variables that an audit writes leave a node of plain kubeadm as it is."""

import json

import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.redact import MASK
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents import yaml_text
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import adoption
from support import probes
from support.tables import assert_only, rows

API_SERVER = f"{paths.MANIFEST_DIR}/kube-apiserver.yaml"
STANDARD_FLAGS = ["--kubeconfig=/etc/kubernetes/kubelet.conf", "--pod-infra-container-image=registry.test/pause:3"]
PROXY = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration", "mode": ""}
DEFAULTS = {"clusterName": "kubernetes", "imageRepository": "registry.k8s.io", "apiServer": {}, "dns": {}}


def plain(
    control_plane=False,
    flags=(),
    config=None,
    cluster=None,
    proxy=PROXY,
    ips=("10.0.0.5",),
    version="1.34.3",
    port=6443,
):
    """The options that plan such a node."""
    kubelet = {"cgroupDriver": "systemd", "healthzBindAddress": "127.0.0.1", "syncFrequency": "0s", **(config or {})}
    running = {
        "kubelet": version,
        "containerd": "1.7.27",
        "runc": "1.2.5",
        "command_line": [*STANDARD_FLAGS, *flags],
        "config": json.dumps(kubelet),
        "api": {"address": ips[0], "port": port} if control_plane else None,
    }
    enrolment = probes.member(
        record=None,
        traces=[paths.KUBELET_KUBECONFIG, API_SERVER] if control_plane else [paths.KUBELET_KUBECONFIG],
        node=probes.node(version=version, ips=list(ips), control_plane=control_plane),
        running=running,
        systemd_cgroup=kubelet["cgroupDriver"] == "systemd",
        edited_since_start=[],
    )
    within = probes.cluster(version, {**DEFAULTS, **(cluster or {})}, proxy_configuration=json.dumps(proxy))
    return {"enrolment": enrolment, "within": within, "control_plane": control_plane}


def written(node):
    text = yaml_text.dump_all([probes.plan(**node, flow="audit").summary("audit").variables])
    return {name.removeprefix("kube_"): value for name, value in yaml.safe_load(text).items()}


def networking(pods, services):
    return {"networking": {"podSubnet": pods, "serviceSubnet": services, "dnsDomain": "cluster.local"}}


DUAL = networking("10.244.0.0/16,2001:db8:42:0::/56", "10.96.0.0/16,2001:db8:43:1::/112")
SIX = networking("fd00:1::/56", "fd00:2::/112")
AUDITED = {"certSANs": ["lb.test"], "extraArgs": [{"name": "audit-log-maxage", "value": "30"}]}
EXTERNAL = {"endpoints": ["https://etcd.test:2379"], "caFile": "/ca", "certFile": "/crt", "keyFile": "/key"}
NODES = {
    "a worker": plain(),
    "flags in both forms": plain(flags=["--max-pods", "77", "--v=2", "--rotate-server-certificates"]),
    "flags that are settings too": plain(flags=["--resolv-conf=/etc/resolv.conf", "--provider-id=metal://1"]),
    "an external cloud provider": plain(flags=["--cloud-provider=external"]),
    "the cgroupfs driver": plain(config={"cgroupDriver": "cgroupfs"}),
    "swap by setting": plain(config={"failSwapOn": False}),
    "swap by flag": plain(flags=["--fail-swap-on=false"]),
    "a control plane": plain(True),
    "its own names": plain(True, cluster={"clusterName": "prod", "imageRepository": "mirror.test/k8s"}),
    "no endpoint": plain(True, cluster={"controlPlaneEndpoint": None}),
    "another port": plain(True, port=443),
    "API server arguments": plain(True, cluster={"apiServer": AUDITED}),
    "a name in the shape of a token": plain(True, cluster={"apiServer": {"certSANs": ["master.kubernetesprod01"]}}),
    "the older API": plain(True, version="1.30.3", cluster={"apiServer": {"extraArgs": {"v": "2"}}}),
    "an external etcd": plain(True, cluster={"etcd": {"external": EXTERNAL}}),
    "other keys": plain(True, cluster={"encryptionAlgorithm": "ECDSA-P256", "certificateValidityPeriod": "100h0m0s"}),
    "IPVS": plain(True, proxy={**PROXY, "mode": "ipvs", "ipvs": {"strictARP": True, "syncPeriod": "0s"}}),
    "no kube-proxy": plain(True, proxy=None),
    "dual stack, spelt at length": plain(True, cluster=DUAL, ips=["10.0.0.5", "fd00::5"]),
    "an IPv6 worker": plain(cluster=SIX, ips=["fd00::5"]),
    "an IPv6 control plane": plain(True, cluster=SIX, ips=["fd00::5"]),
}


@rows("node", NODES)
def test_the_written_variables_adopt_a_node_as_it_runs_and_go_on_to_serve(node):
    variables = written(node)
    first = probes.plan(**node, **variables)
    assert first.problems == []
    assert adoption.runs_as_wanted(first.node, first.documents)

    record = first.enrolled(adopted=adoption.settings_digest(first.node, first.documents))
    second = probes.plan(**{**node, "enrolment": {**node["enrolment"], "record": record}}, **variables)
    assert (second.problems, second.summary().as_adopted, second.summary().reconfigure) == ([], True, [])


@rows("name", {name: name for name in ("swap by setting", "swap by flag")})
def test_swap_that_a_node_runs_with_stays_on(name):
    assert written(NODES[name])["swap"] == "allow"


def test_the_written_variables_hold_no_secret():
    arguments = [{"name": "client-secret", "value": "hunter2"}, {"name": "url", "value": "http://a:hunter2@b.test"}]
    cluster = {"apiServer": {"extraArgs": arguments}}
    node = plain(True, ["--manifest-url-header", "X-A:hunter2", "--v=2"], cluster=cluster)
    variables = written(node)
    assert "hunter2" not in str(variables)
    assert variables["kubelet_extra_args"] == {"manifest-url-header": MASK, "v": "2"}


def test_the_api_server_keeps_its_port():
    assert written(NODES["another port"])["api_port"] == 443


CHANGES = {
    "a kubelet setting": {"kubelet_profile": "hardened"},
    "a flag": {"kubelet_extra_args": {"v": 4}},
    "a version": {"runc_version": "1.3.0"},
    "a mirror": {"registries": {"docker.io": {"mirrors": ["https://mirror.test"]}}},
    "a containerd patch": {"containerd_patches": "oom_score = -999"},
}


@rows("change", CHANGES)
def test_a_real_change_brings_in_our_files(change):
    assert not probes.plan(**plain(), **{**written(plain()), **change}).summary().as_adopted


def elsewhere():
    node = plain(True)
    node["enrolment"]["running"]["api"]["address"] = "172.20.0.5"
    return node


REFUSED = {
    "without being asked": (plain(), {"adopt": False}, "Something else has set this host up"),
    "with other arguments": (NODES["API server arguments"], {"kubeadm_patches": []}, "differ in apiServer"),
    "with no kube-proxy": (plain(True), {"proxy_mode": "none", "kubeadm_patches": []}, "differ in kube-proxy"),
    "on another port": (NODES["another port"], {"api_port": 6443}, "serves on 10.0.0.5 port 443"),
    "on another address than the kubelet's": (elsewhere(), {}, "serves on 172.20.0.5 port 6443"),
    "a control plane as a worker": ({**plain(True), "control_plane": False}, {}, "runs as a control plane"),
    "a worker as a control plane": ({**plain(), "control_plane": True}, {}, "runs as a worker"),
}


@rows(("node", "change", "problem"), REFUSED)
def test_not_adopted(node, change, problem):
    assert_only(probes.plan(**node, **{**written(node), **change}).problems, problem)


def test_a_control_plane_that_lost_its_state_is_compared_with_the_settings_as_kubeadm_stores_them():
    volume = {"name": "logs", "hostPath": "/logs", "mountPath": "/logs"}
    node = plain(True, cluster={"apiServer": {"extraVolumes": [volume]}})
    variables = written(node)
    node["enrolment"]["lost_its_state"] = True

    def problems(read_only):
        patch = {"kind": "ClusterConfiguration", "apiServer": {"extraVolumes": [{**volume, "readOnly": read_only}]}}
        changed = {"adopt": False, "kubeadm_patches": [*variables["kubeadm_patches"], patch]}
        return probes.plan(**node, **variables | changed).problems

    assert problems(read_only=False) == []
    assert_only(problems(read_only=True), "lost its state.json, and the inventory and the live cluster differ in api")
