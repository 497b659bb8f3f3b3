import datetime

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.names import Taint
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import same
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import kubespray
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS, read
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings
from hypothesis import given
from hypothesis import strategies as st
from support import nodes
from support.generated import json_values, seeded
from support.tables import assert_only, rows


def findings_of(**variables):
    findings = Findings()
    read(variables, variables.get, findings)
    return findings


def login(password):
    return {"r.test": {"username": "u", "password": password}}


ACCEPTED = {
    "a version with v": ("version", " v1.34.3\n", (1, 34, 3)),
    **{f"{text!r} is off": ("cni_masquerade", text, False) for text in ("no", "false", "False", " OFF ", "0", 0)},
    **{f"{text!r} is on": ("rootless", text, True) for text in ("yes", "True", "on", 1)},
    "a number as text": ("api_port", " 8443 ", 8443),
    "an empty answer": ("api_port", " ", 6443),
    "a choice in capitals": ("proxy_mode", "IPVS", "ipvs"),
    "a list with commas": ("pod_subnets", "10.1.0.0/16, FD00:0::/56,", ["10.1.0.0/16", "fd00::/56"]),
    "a list in lines, with a comment": ("host_packages", "\ufeff# ours\r\njq\r\n\r\ngit\r\n", ["jq", "git"]),
    "lines that end in colons": ("no_proxy", "fd00::\n10.0.0.1", ["fd00::", "10.0.0.1"]),
    "a list as JSON": ("host_packages", '["jq", "git"]', ["jq", "git"]),
    "a list as Python prints it": ("host_packages", "['jq', 'git']", ["jq", "git"]),
    "a list as YAML": ("host_packages", "- jq\n- git", ["jq", "git"]),
    "a tuple from INI": ("host_packages", ("jq", "git"), ["jq", "git"]),
    "pairs": ("node_labels", "a=b, c=", {"a": "b", "c": ""}),
    "pairs in a list": ("feature_gates", ["A=true", "B=no"], {"A": True, "B": False}),
    "pairs under a comment": ("host_sysctls", "# ours\nvm.a = 1\nvm.b = 2 3", {"vm.a": "1", "vm.b": "2 3"}),
    "a pair whose value is a pair": (
        "kubelet_extra_args",
        "v=2,feature-gates=A=true",
        {"v": "2", "feature-gates": "A=true"},
    ),
    "a mapping as YAML": ("node_labels", "# ours\na: true\nb: 1", {"a": "true", "b": "1"}),
    "taints": (
        "node_taints",
        "a=b:NoSchedule\nc:NoExecute",
        [Taint("a", "b", "NoSchedule"), Taint("c", "", "NoExecute")],
    ),
    "an endpoint as URL": ("api_endpoint", "https://API.test:443/", ("api.test", 443)),
    "a bare IPv6 endpoint": ("api_endpoint", "fd00::1", ("fd00::1", None)),
    "an IPv6 endpoint with a port": ("api_endpoint", "[fd00::1]:8443", ("fd00::1", 8443)),
    "a bare hash": ("join_ca_hash", "AB" * 32, ["sha256:" + "ab" * 32]),
    "a token from a file": ("join_token", nodes.TOKEN + "\n", nodes.TOKEN),
    "a version in quotes": ("version", '"1.34.3"', (1, 34, 3)),
    "a version with an INI comment": ("version", "1.34.3  # pinned", (1, 34, 3)),
    "a quotient": ("join_token_ttl", 3600 / 2, 1800),
    "entries with quotes and comments": ("host_packages", "'jq' # for scripts\n\"git\"", ["jq", "git"]),
    "a quoted value with a hash": ("kubelet_extra_args", 'a="b #c" # d', {"a": "b #c"}),
    "one key and no final newline": ("node_labels", "example.com/gpu:", {"example.com/gpu": ""}),
    "tabs, as sysctl prints them": ("host_sysctls", "net.a = 1\t2", {"net.a": "1 2"}),
    "a taint with spaces": ("node_taints", "a = b : NoSchedule", [Taint("a", "b", "NoSchedule")]),
    "empty answers inside": (
        "registries",
        {"r.test": dict.fromkeys(("username", "password", "ca"), "")},
        {"r.test": {}},
    ),
    "gates as JSON": ("rollout_gates", '["a == `1`"]', ["a == `1`"]),
    "a gate that begins with a bracket": ("rollout_gates", "[a, b] == c", ["[a, b] == c"]),
    "a password from a Windows file": ("registries", login("\ufeffa\r\n"), login("a")),
    "a password keeps its spaces": ("registries", login(" a b \r\n"), login(" a b ")),
}
REFUSED = {
    "a version as a number": ("version", 1.30, "in quotes"),
    "two parts of a version": ("containerd_version", "2.1", "all three parts"),
    "neither on nor off": ("rootless", "maybe", "neither true nor false"),
    "true as a port": ("api_port", True, "not a whole number"),
    "YAML's off as a choice": ("swap", False, "not one of disable, allow, refuse"),
    "host bits": ("pod_subnets", "10.244.1.1/16", "Did you mean 10.244.0.0/16"),
    "two of a family": ("pod_subnets", "10.1.0.0/16,10.2.0.0/16", "too many"),
    "a repeated key": ("node_labels", "a=1,a=2", "given twice"),
    "commas inside a value": ("kubelet_extra_args", "kube-reserved=cpu=1,memory=1Gi", "not clear where"),
    "a comma in a pair's value": ("host_sysctls", "net.ports=80,443", "holds a comma"),
    "a semicolon between entries": ("pod_subnets", "10.1.0.0/16 ; fd00::/56", "Put commas"),
    "a command line": ("kubelet_extra_args", "--max-pods=200 --v=2", "not clear where"),
    "a URL without a scheme": ("http_proxy", "proxy.test:3128", "begins with http://"),
    "a base URL with a query": ("runc_url", "https://a.test/b?c=d", "no path can follow"),
    "a misspelt key": ("registries", {"r.test": {"mirror": []}}, "mirror is not one of mirrors"),
    "half a login": ("registries", {"r.test": {"username": "u"}}, "both username and password"),
    "a password that YAML took for a number": ("registries", login(0o123), "in quotes"),
    "a password for every registry": ("registries", {"_default": login("p")["r.test"]}, "every registry"),
    "half an etcd certificate": ("etcd_external", {"endpoints": "https://e.test", "cert_file": "/a"}, "needs all of"),
    "Kubespray's subnet": ("pods_subnet", "10.1.0.0/16", "Use kube_pod_subnets"),
    "Kubespray's plugin": ("network_plugin", "calico", "Use kube_cni"),
}
WITH_SECRETS = {
    "a malformed token": ("join_token", "hunter2"),
    "a proxy without a scheme": ("http_proxy", "me:hunter2@proxy.test:3128"),
    "a slash in a password": ("kubernetes_url", "https://me:hunter2/x@a.test"),
    "registries as a list": ("registries", [{"host": "r.test", "pass": "hunter2"}]),
    "a login as the name": ("registries", {"me:hunter2@r.test": {}}),
    "a login as the entry": ("registries", {"r.test": "me:hunter2"}),
    "a missing space": ("registries", "{r.test: {username: u, password:hunter2}}"),
    "a password that looks like an alias": ("registries", "r.test:\n  password: *hunter2"),
    "a password in a list": ("registries", login(["hunter2"])),
    "a mirror as a mapping": ("registries", {"r.test": {"mirrors": [{"pass": "hunter2"}]}}),
    "a login in a mirror": ("registries", {"r.test": {"mirrors": "https://me:hunter2@m.test"}}),
    "a header as text": ("kubelet_config", {"staticPodURLHeader": "hunter2"}),
}


@pytest.mark.parametrize(("name", "value", "expected"), ACCEPTED.values(), ids=list(ACCEPTED))
def test_accepted(name, value, expected):
    assert same(getattr(nodes.settings(**{name: value}), name), expected)


@pytest.mark.parametrize(("name", "value", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(name, value, message):
    (problem,) = findings_of(**{f"kube_{name}": value}).problems
    assert problem.startswith(f"kube_{name}")
    assert message in problem


@pytest.mark.parametrize(("name", "value"), WITH_SECRETS.values(), ids=list(WITH_SECRETS))
def test_a_refusal_repeats_no_secret(name, value):
    (problem,) = findings_of(**{f"kube_{name}": value}).problems
    assert "hunter2" not in problem


def test_a_near_miss_draws_a_warning_and_a_stranger_none():
    findings = findings_of(kube_pod_subnet="x", kube_dashboard=True, version=1)
    assert findings.warnings == ["kube_pod_subnet is not a variable of baremetal.kube. Did you mean kube_pod_subnets?"]
    assert not findings.problems


def test_other_letter_case_is_a_near_miss():
    findings = findings_of(KUBE_POD_SUBNETS="x", Kube_Pods_Subnet="x", KUBECONFIG="x")
    assert_only(findings.warnings, "Did you mean kube_pod_subnets?")
    assert_only(findings.problems, "Use kube_pod_subnets")


PROTECTIONS = {
    "encryption": ({"kube_encrypt_secret_data": True}, "kube_encryption"),
    "an audit log, from INI": ({"kubernetes_audit": "yes"}, "kube_audit_policy"),
    "pod security, in capitals": ({"KUBE_POD_SECURITY_USE_DEFAULT": 1}, "kube_pod_security"),
    "neither on nor off": ({"kubernetes_audit": "enabled"}, "no audit log"),
    "a disk for containerd": ({"containerd_storage_dir": "/data"}, "set kube_containerd_root_dir"),
    "no anonymous requests": ({"kube_api_anonymous_auth": False}, "anonymous requests would be served"),
    "admission plugins": ({"kube_apiserver_enable_admission_plugins": ["AlwaysPullImages"]}, "plugins would be off"),
    "off": ({"kube_encrypt_secret_data": False, "kubernetes_audit": "no  # later", "kube_oidc_auth": ""}, None),
    "what is so anyway": ({"containerd_storage_dir": "/var/lib/containerd/", "kube_api_anonymous_auth": True}, None),
    "no plugins": ({"kube_apiserver_enable_admission_plugins": []}, None),
    "a disk for etcd": ({"etcd_data_dir": "/data"}, "mount its disk at /var/lib/etcd"),
    "a disk for another etcd": ({"etcd_data_dir": "/data", "kube_etcd_external": {"endpoints": "http://e.test"}}, None),
}


@rows(("variables", "problem"), PROTECTIONS)
def test_a_switch_of_kubespray_that_protects_data_is_refused_if_it_asks_for_anything(variables, problem):
    findings = findings_of(**variables)
    assert_only(findings.problems, problem)
    assert findings.warnings == []


def test_defaults_are_not_shared():
    Settings().host_packages.append("jq")
    assert Settings().host_packages == []


PIECES = [*"[]{}:,=/@#.- \n\0\x1c1²a", "\udce9", "::", "10.0.0.1", "https://", "9" * 5000, "NoSchedule"]
KEYS = ["r.test", "mirrors", "ca", "password", "endpoints", "key", "effect", "maxPods", "logging", "evictionHard", 1]
VALUES = st.recursive(
    st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | json_values | st.just(datetime.date(2026, 1, 2)),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=3,
)


@seeded
@given(VALUES)
def test_any_value_of_any_variable_is_read_or_refused(value):
    variables = dict.fromkeys([*PARSERS, *kubespray.PROTECTIONS], value)
    for problem in findings_of(**variables).problems:
        assert any(name in problem for name in variables)
