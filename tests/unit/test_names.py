import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import names
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.names import Taint
from ansible_collections.baremetal.kube.plugins.module_utils.options import file_mode


def label(pair):
    return names.label(*pair)


ACCEPTED = {
    "a dotted node name": (names.node_name, "w-1.rack2", "w-1.rack2"),
    "the longest node name": (names.node_name, "a" * 253, "a" * 253),
    "a boolean label": (label, ("example.com/gpu", True), ("example.com/gpu", "true")),
    "a number as label": (label, ("rack", 0), ("rack", "0")),
    "an empty label": (label, ("rack", None), ("rack", "")),
    "taints keep their order": (
        names.taints,
        ["z=1:NoSchedule", {"key": "a", "effect": "NoExecute"}, "z=:PreferNoSchedule"],
        [Taint("z", "1", "NoSchedule"), Taint("a", "", "NoExecute"), Taint("z", "", "PreferNoSchedule")],
    ),
    "taints already read": (names.taints, [Taint("a", "", "NoExecute")], [Taint("a", "", "NoExecute")]),
    "no taints": (names.taints, None, []),
    "addresses become canonical": (names.node_ips, ["FD00:0::05", "10.0.0.5"], ["fd00::5", "10.0.0.5"]),
    "addresses in one text": (names.node_ips, "10.0.0.5, fd00::5", ["10.0.0.5", "fd00::5"]),
    "a mapped address is IPv4": (names.node_ips, ["::ffff:10.0.0.5"], ["10.0.0.5"]),
    "unknown addresses are dropped": (names.node_ips, ["", None], []),
    "a family alone": (names.node_ips, ["::"], ["::"]),
    "a VLAN interface": (names.interface_name, "enp129s0f1.4000", "enp129s0f1.4000"),
    "a network name": (names.network_name, "K8s_pods.1", "K8s_pods.1"),
    "an octal mode": (file_mode, "0640", 0o640),
    "a mode without its zero": (file_mode, "600", 0o600),
    "a mode that YAML read as octal": (file_mode, 0o644, 0o644),
    "a symbolic mode": (file_mode, "a=r,u=rw,o=", 0o640),
}

REFUSED = {
    "capitals and underscores": (names.node_name, "Worker_1", 'such as "worker-1"'),
    "an empty node name": (names.node_name, "", "not a node name"),
    "a final newline": (names.node_name, "w1\n", "not a node name"),
    "an empty part": (names.node_name, "a..b", "not a node name"),
    "a selector": (names.node_name, "a,b=c", "not a node name"),
    "a long node name": (names.node_name, "a" * 254, "at most 253"),
    "a long key": (label, ("k" * 64, ""), "not a valid key"),
    "two slashes": (label, ("a/b/c", ""), "not a valid key"),
    "an empty prefix": (label, ("/a", ""), "not a valid key"),
    "a comma in a value": (label, ("a", "b,c=d"), "'b,c=d' of 'a' is not valid"),
    "a fraction": (label, ("version", 1.30), "in quotes"),
    "no effect": (names.taints, ["a=b"], "not a taint"),
    "a wrong effect": (names.taints, ["a:noschedule"], "NoSchedule, PreferNoSchedule, NoExecute"),
    "a misspelt field": (names.taints, [{"key": "a", "efect": "NoExecute"}], "not a taint"),
    "a repeated taint": (names.taints, ["a=1:NoExecute", "a=2:NoExecute"], "same key and effect"),
    "each bad taint": (names.taints, ["a", "b"], "'a' is not a taint.*'b' is not a taint"),
    "a prefix length": (names.node_ips, ["10.0.0.5/24"], "not an IP address"),
    "leading zeros": (names.node_ips, ["10.0.0.010"], "not an IP address"),
    "a number as address": (names.node_ips, [5], "not an IP address"),
    "a zone": (names.node_ips, ["fd00::5%eth0"], "not an IP address"),
    "two of a family": (names.node_ips, ["10.0.0.5", "10.0.0.6"], "at most one IPv4"),
    "a wildcard in a pair": (names.node_ips, ["10.0.0.5", "::"], "cannot hold"),
    "loopback": (names.node_ips, ["127.0.1.1"], "loopback"),
    "link-local": (names.node_ips, ["fe80::1"], "link-local"),
    "multicast": (names.node_ips, ["224.0.0.1"], "multicast"),
    "a long interface name": (names.interface_name, "a" * 16, "1 to 15"),
    "dots as interface name": (names.interface_name, "..", "not an interface name"),
    "a path as network name": (names.network_name, "../a", "not a CNI network name"),
    "a decimal mode": (file_mode, 644, "in quotes"),
    "a decimal mode that looks plausible": (file_mode, 400, "in quotes"),
    "a relative mode": (file_mode, "g+w", "not a file mode"),
}

KUBELET_MAY_SET = {
    "rack": True,
    "notkubernetes.io/a": True,
    "kubernetes.io": True,
    "node.kubernetes.io/a": True,
    "x.kubelet.kubernetes.io/a": True,
    "topology.kubernetes.io/zone": True,
    "topology.kubernetes.io/rack": False,
    "node-role.kubernetes.io/worker": False,
    "mynode.kubernetes.io/a": False,
    "k8s.io/a": False,
}


@pytest.mark.parametrize(("check", "value", "expected"), ACCEPTED.values(), ids=list(ACCEPTED))
def test_accepted(check, value, expected):
    assert check(value) == expected


@pytest.mark.parametrize(("check", "value", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(check, value, message):
    with pytest.raises(KubeError, match=message):
        check(value)


@pytest.mark.parametrize(("key", "expected"), KUBELET_MAY_SET.items())
def test_kubelet_may_set(key, expected):
    assert names.kubelet_may_set(key) is expected


def test_forms_of_a_taint():
    full, bare = names.taints(["a=b:NoSchedule", "a:NoExecute"])
    assert (str(full), full.as_api()) == (
        "a=b:NoSchedule",
        {"key": "a", "value": "b", "effect": "NoSchedule"},
    )
    assert (str(bare), bare.as_api()) == ("a:NoExecute", {"key": "a", "effect": "NoExecute"})
