import copy

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet.flags import extra_flags, from_options
from ansible_collections.baremetal.kube.plugins.module_utils.versions import Version

ENDPOINT = "--container-runtime-endpoint=unix://"

FLAGS = {
    "nothing": ({}, []),
    "containerd": ({"runtime": "containerd"}, [f"{ENDPOINT}/var/run/containerd/containerd.sock"]),
    "CRI-O": ({"runtime": "crio"}, [f"{ENDPOINT}/var/run/crio/crio.sock"]),
    "a socket wins over a runtime": (
        {"runtime": "crio", "cri_socket": "/run/a.sock"},
        [f"{ENDPOINT}/run/a.sock"],
    ),
    "a node name": ({"node_name": "w1"}, ["--hostname-override=w1"]),
    "dual stack": (
        {"node_ips": ["fd00::5", "10.0.0.5"], "address": "::"},
        ["--address=::", "--node-ip=fd00::5,10.0.0.5"],
    ),
    "unknown addresses": ({"node_ips": [""], "address": "", "extra_args": {"node-ip": ""}}, []),
    "taints in input order": (
        {"taints": ["z=1:NoSchedule", "a:NoExecute"]},
        ["--register-with-taints=z=1:NoSchedule,a:NoExecute"],
    ),
    "taints not asked for": ({"taints": ["a:NoExecute"], "register_with_taints": False}, []),
    "no taints": ({"taints": [], "register_with_taints": True}, []),
    "labels sorted": ({"labels": {"b": 1, "a": ""}}, ["--node-labels=a=,b=1"]),
    "sorted as whole strings": ({"extra_args": {"a": 1, "a-b": 2}}, ["--a-b=2", "--a=1"]),
    "extra arguments win": (
        {"resolv_conf": "/a", "node_name": "a", "extra_args": {"resolv-conf": "", "hostname-override": "b"}},
        ["--hostname-override=b", "--resolv-conf="],
    ),
    "explicit addresses win": (
        {
            "node_ips": ["10.0.0.5"],
            "address": "10.0.0.5",
            "extra_args": {"node_ip": "fd00::6", "address": "::"},
        },
        ["--address=::", "--node-ip=fd00::6"],
    ),
    "the cloud provider wins": (
        {"cloud_provider": "external", "extra_args": {"cloud-provider": ""}},
        ["--cloud-provider=external"],
    ),
    "an empty cloud provider does not": (
        {"cloud_provider": "", "extra_args": {"cloud-provider": "external"}},
        ["--cloud-provider=external"],
    ),
    "types of value": (
        {"extra_args": {"--a": True, "-b": 0, "c": 0.9, "d": ["y", "x"], "e": {"Y": False, "X": True}}},
        ["--a=true", "--b=0", "--c=0.9", "--d=y,x", "--e=X=true,Y=false"],
    ),
    "thresholds": ({"extra_args": {"eviction-soft": {"a": "5%"}}}, ["--eviction-soft=a<5%"]),
    "a flag before its removal": (
        {"kubernetes_version": "v1.34.3", "extra_args": {"pod-infra-container-image": "p"}},
        ["--pod-infra-container-image=p"],
    ),
}

REFUSED = {
    "a flag from its removal on": (
        {"kubernetes_version": "1.35.0", "extra_args": {"pod-infra-container-image": "p"}},
        "removed in Kubernetes 1.35",
    ),
    "a flag that no supported version has": ({"extra_args": {"container_runtime": "remote"}}, "1.27"),
    "an old version": ({"kubernetes_version": "1.20.0"}, "kubernetes_version: 1.20.0 is not supported"),
    "an unknown runtime": ({"runtime": "docker"}, "containerd, crio"),
    "a TCP endpoint": ({"cri_socket": "tcp://a:1"}, "not a socket"),
    "a line break in a socket": ({"cri_socket": "/a\nb"}, "U\\+000A"),
    "an in-tree provider": ({"extra_args": {"cloud-provider": "aws"}}, "in-tree"),
    "a flag twice": ({"extra_args": {"max-pods": 1, "--max_pods": 1}}, "given twice"),
    "a value in the name": ({"extra_args": {"v=2": ""}}, "not a flag name"),
    "no value": ({"extra_args": {"v": None}}, "In --v, None is not a value"),
    "a tab": ({"extra_args": {"a": "b\tc"}}, "U\\+0009"),
    "a C1 control": ({"extra_args": {"a": "\x85"}}, "U\\+0085"),
    "a noncharacter": ({"extra_args": {"a": "\uffff"}}, "U\\+FFFF"),
    "a comma in an entry": ({"extra_args": {"a": ["b,c"]}}, "comma inside"),
    "a reserved label": ({"extra_args": {"node-labels": "a=b,k8s.io/c=d"}}, "may not give itself"),
    "a bad taint": ({"extra_args": {"register-with-taints": "a:Never"}}, "effect 'Never'"),
    "a space in a taint": ({"extra_args": {"register-with-taints": "a: NoSchedule"}}, "space inside a taint"),
    "a bad address": ({"extra_args": {"node-ip": "eth0"}}, "not an IP address"),
}

WARNED = {
    "a newer version": ({"kubernetes_version": "1.99.0"}, "newer than"),
    "a flag that may be gone": ({"extra_args": {"cloud-config": "/a"}}, "1.34 or newer"),
    "labels lost": (
        {"labels": {"a": "b"}, "extra_args": {"node-labels": "c=d"}},
        "replaces --node-labels=a=b",
    ),
}


def build(options):
    findings, warnings = Findings(), []
    flags = from_options(options, findings, warnings.append)
    findings.stop_if_any("test")
    return flags, warnings


@pytest.mark.parametrize(("options", "expected"), FLAGS.values(), ids=list(FLAGS))
def test_flags(options, expected):
    untouched = copy.deepcopy(options)
    assert build(options)[0] == expected
    assert options == untouched


@pytest.mark.parametrize(("options", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(options, message):
    with pytest.raises(KubeError, match=message):
        build(options)


@pytest.mark.parametrize(("options", "message"), WARNED.values(), ids=list(WARNED))
def test_warned(options, message):
    (warning,) = build(options)[1]
    assert message in warning


def test_extra_flags_names_every_problem():
    with pytest.raises(KubeError, match=r"--cloud-config was removed.*--log-dir was removed"):
        extra_flags({"cloud-config": "/a", "v": 2, "log-dir": "/b"}, Version(1, 34, 0))


def test_extra_flags_accepts_its_own_result():
    flags = extra_flags({"--feature_gates": {"A": True}, "node-labels": {"a": 1}}, None)
    assert extra_flags(flags, None) == flags == {"feature-gates": "A=true", "node-labels": "a=1"}
