"""How a CiliumNode follows from the live one, the Node and the options."""

import json

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cilium import cloud, local, netconf, resource
from ansible_collections.baremetal.kube.plugins.module_utils.cilium.node import ARGUMENT_SPEC, converge
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.unknown import UNKNOWN
from support.cilium import WIREGUARD_KEY, parameters, run_step

V4, V6 = "10.244.1.0/24", "fd00:1::/64"
OWNER = {"apiVersion": "v1", "kind": "Node", "name": "w1", "uid": "u1"}
ENI = {"ipam_mode": "eni", "cloud_facts": {"instance_id": "i-1", "vpc_id": "vpc-1"}}
ALIBABA = {**ENI, "ipam_mode": "alibabacloud"}


def node(addresses=(), spec=None, **metadata):
    listed = [{"type": kind, "address": ip} for kind, ip in map(str.split, addresses)]
    return {"metadata": {"name": "w1", "uid": "u1", **metadata}, "spec": spec or {}, "status": {"addresses": listed}}


def live(spec=None, **metadata):
    return {"metadata": {"name": "w1", "ownerReferences": [OWNER], **metadata}, "spec": spec or {}}


def entries(*texts):
    return [{"type": kind, "ip": ip} for kind, ip in map(str.split, texts)]


def desired(before=None, of=None, **options):
    """Return the wanted object, having checked that a second run would leave it."""
    params, findings = parameters(ARGUMENT_SPEC, node_name="w1", **options), Findings()
    overrides, _ = netconf.overrides(params["netconf"] or {}, params["ipam_mode"], "netconf", findings)
    inputs = of or node(), local.read(params, findings, False), cloud.read(params, findings)[0], overrides
    findings.stop_if_any("test")
    result = resource.desired(before, *inputs)
    assert resource.desired(result, *inputs) == result
    return result


def test_owner_and_labels_are_merged_unless_authoritative():
    other = {**OWNER, "kind": "Machine", "uid": "u2"}
    before = live(ownerReferences=[{**OWNER, "uid": "gone"}, other], labels={"a": "old", "b": "theirs"})
    of = node(labels={"a": "new"})
    assert desired(before, of) == live(ownerReferences=[other, OWNER], labels={"a": "new", "b": "theirs"})
    assert desired(before, of, authoritative=True) == live(labels={"a": "new"})


def test_addresses_come_from_the_node_then_its_annotations():
    of = node(
        ["Hostname w1", "ExternalIP 10.9.0.1", "InternalIP nonsense", "InternalIP FD00:0::1", "InternalIP fd00::1"],
        annotations={
            "io.cilium.network.ipv6-cilium-host": "fd00:1::1",
            "io.cilium.network.ipv4-cilium-host": "10.244.1.9",
            "network.cilium.io/ipv4-cilium-host": "10.244.1.1",
        },
    )
    assert desired(of=of, internal_ips=["10.9.0.1"], external_ips=["fd00:1:0::1"])["spec"]["addresses"] == entries(
        "ExternalIP 10.9.0.1", "InternalIP fd00::1", "CiliumInternalIP 10.244.1.1", "CiliumInternalIP fd00:1::1"
    )


def test_local_addresses_follow_in_a_fixed_order():
    given = {
        f"{kind}_ips": [f"fd00::{n}", f"10.0.0.{n}"] for n, kind in enumerate(["external", "internal", "router"], 1)
    }
    assert desired(of=node(["InternalIP 10.0.0.9"]), **given)["spec"]["addresses"] == entries(
        "InternalIP 10.0.0.9",
        "ExternalIP 10.0.0.1",
        "InternalIP 10.0.0.2",
        "InternalIP fd00::2",
        "CiliumInternalIP 10.0.0.3",
        "CiliumInternalIP fd00::3",
        "ExternalIP fd00::1",
    )


AGENTS = ["CiliumInternalIP 10.244.1.7", "ExternalIP FD00:0::1"]
MERGES = {
    "a stale annotation is not a second router": ({}, AGENTS),
    "a new address is appended": ({"internal_ips": ["10.0.0.5"]}, [*AGENTS, "InternalIP 10.0.0.5"]),
    "a given router replaces": ({"router_ips": ["10.244.1.8"]}, [AGENTS[1], "CiliumInternalIP 10.244.1.8"]),
    "authority rebuilds": ({"authoritative": True}, ["InternalIP fd00::1", "CiliumInternalIP 10.244.1.1"]),
}


@pytest.mark.parametrize(("options", "expected"), MERGES.values(), ids=list(MERGES))
def test_addresses_beside_an_agent(options, expected):
    of = node(["InternalIP fd00::1"], annotations={"network.cilium.io/ipv4-cilium-host": "10.244.1.1"})
    assert desired(live({"addresses": entries(*AGENTS)}), of, **options)["spec"]["addresses"] == entries(*expected)


OLD = ["10.1.0.0/24", "fd00:9::/64"]
CIDRS = {
    "cluster-pool": (OLD, {"pod_cidrs": [V4], "authoritative": True}, OLD),
    "cluster-pool-v2": ([], {"ipam_mode": "cluster-pool-v2", "pod_cidrs": [V4]}, []),
    "IPv4 first": (OLD, {"ipam_mode": "crd", "pod_cidrs": [V6, V4]}, [V4, V6]),
    "omitted family stays": (OLD, {"ipam_mode": "multi-pool", "pod_cidrs": [V4]}, [V4, OLD[1]]),
    "omitted stays": (OLD, {"ipam_mode": "kubernetes"}, OLD),
    "authority clears": (OLD, {"ipam_mode": "crd", "authoritative": True}, []),
    "the Node's by default": ([], {"ipam_mode": "kubernetes"}, [V4, V6]),
    "equal by value": (["FD00:1:0::/64"], {"ipam_mode": "crd", "pod_cidrs": [V6]}, ["FD00:1:0::/64"]),
}


@pytest.mark.parametrize(("before", "options", "expected"), CIDRS.values(), ids=list(CIDRS))
def test_pod_cidrs(before, options, expected):
    pools = {"allocated": [{"pool": "default"}]}
    result = desired(live({"ipam": {"podCIDRs": before, "pools": pools}}), node(spec={"podCIDRs": [V6, V4]}), **options)
    assert (resource.pod_cidrs(result), result["spec"]["ipam"]["pools"]) == (expected, pools)


def test_key_and_health_are_set_kept_or_cleared():
    spec = desired(encryption_key=3, health_ips=["fd00::4", "10.0.0.4"])["spec"]
    assert spec == {"encryption": {"key": 3}, "health": {"ipv4": "10.0.0.4", "ipv6": "fd00::4"}}
    assert desired(live(spec)) == live(spec)
    assert desired(live(spec), encryption_key=0)["spec"] == {**spec, "encryption": {"key": 0}}
    assert desired(live(spec), authoritative=True)["spec"] == {"encryption": {"key": 0}, "health": {}}


def test_the_agents_spelling_of_the_same_values_is_no_change():
    before = live({"encryption": {}, "health": {"ipv4": "", "ipv6": "FD00:0::4"}})
    assert desired(before, encryption_key=0, health_ips=["fd00::4"], authoritative=True) == before


def test_wireguard_key_joins_the_other_annotations():
    others = {"a": "b", "io.cilium.network.wg-pub-key": "old"}
    before = live(annotations=others)
    assert desired(before, wireguard_public_key="", authoritative=True) == before
    after = desired(before, wireguard_public_key=WIREGUARD_KEY)
    assert after == live(annotations={**others, "network.cilium.io/wg-pub-key": WIREGUARD_KEY})


def test_thresholds_are_copied_with_zero():
    allocation, release = netconf.THRESHOLDS
    before, given = live({"ipam": {allocation: 8, release: 16}}), {"ipam": {allocation: 0}}
    options = {"ipam_mode": "cluster-pool-v2", "netconf": given}
    assert desired(**options)["spec"]["ipam"] == {allocation: 0}
    assert desired(before, **options)["spec"]["ipam"] == {allocation: 0, release: 16}
    assert desired(before, authoritative=True, **options)["spec"]["ipam"] == {allocation: 0}
    assert desired(before, netconf=given) == before


@pytest.mark.parametrize(
    ("options", "section", "fresh"), [(ENI, "eni", {"first-interface-index": 0}), (ALIBABA, "alibaba-cloud", {})]
)
def test_cloud_section_is_reset_only_with_authority(options, section, fresh):
    before = live({"instance-id": "i-1", section: {"vpc-id": "vpc-1", "security-groups": ["sg"]}})
    assert desired(before, **options) == desired(before, ipam_mode=options["ipam_mode"]) == before
    assert desired(before, authoritative=True, **options)["spec"][section] == {"vpc-id": "vpc-1", **fresh}
    with pytest.raises(KubeError, match=r"Give cloud_facts\.instance_id, or metadata_url"):
        desired(ipam_mode=options["ipam_mode"])


def test_eni_overrides_count_zero_and_false_only_where_they_are_values():
    before = live({"eni": {"first-interface-index": 1, "delete-on-termination": True, "subnet-ids": ["s"]}})
    values = {"first-interface-index": 0, "delete-on-termination": False}
    given = {
        "eni": {**values, "vpc-id": "", "subnet-ids": [], "min-allocate": 2, "pre-allocate": 3},
        "ipam": {"min-allocate": 0, "pre-allocate": 9},
    }
    spec = desired(before, netconf=given, **ENI)["spec"]
    assert spec["eni"] == {**values, "vpc-id": "vpc-1", "subnet-ids": ["s"]}
    assert spec["ipam"] == {"min-allocate": 2, "pre-allocate": 9}


@pytest.mark.parametrize("provider", ["", "aws:///a/i-1", "azure://"])
def test_azure_needs_its_provider_id(provider):
    with pytest.raises(KubeError, match="must start with azure://"):
        desired(of=node(spec={"providerID": provider}), ipam_mode="azure")


def test_all_problems_are_reported_before_the_kubeconfig_is_read(tmp_path):
    bad = {
        "node_name": "W_1",
        "internal_ips": ["10.0.0.1", "10.0.0.2"],
        "router_ips": ["::"],
        "health_ips": ["10.0.0.1/24"],
        "pod_cidrs": ["10.0.0.1/24"],
        "encryption_key": 256,
        "wireguard_public_key": "hush-hush",
        "metadata_url": "http://user:hush-hush@127.0.0.1:1",
    }
    given = {"eni": {"subnet-ids": "s", "subnet-tags": {"a": 1}, "pre-allocate": -1}, "ipam": ["x"]}
    options = {**bad, "ipam_mode": "eni", "netconf": given, "cloud_facts": {"cidr_block": V4}}
    message = run_step(converge, ARGUMENT_SPEC, fails=True, kubeconfig=tmp_path / "none", **options)["msg"]
    nested = ["cloud_facts.cidr_block", "netconf.ipam", *(f"netconf.eni.{key}" for key in given["eni"])]
    assert {line[2:].partition(":")[0] for line in message.splitlines()[1:]} == {*bad, *nested}
    assert "hush-hush" not in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [(None, "does not exist"), ("{", "is not JSON"), ("[]", "not a JSON object"), ('{"plugins": [{}]}', "cilium-cni")],
)
def test_bad_netconf_file(tmp_path, content, expected):
    path = tmp_path / "cilium.conflist"
    if content:
        path.write_text(content)
    options = {"kubeconfig": tmp_path / "none", "node_name": "w1", "netconf_path": path}
    assert expected in run_step(converge, ARGUMENT_SPEC, fails=True, **options)["msg"]


def test_a_blank_host_has_a_plan(tmp_path):
    path = tmp_path / "cilium.conflist"
    path.write_text(json.dumps({"plugins": [{"type": "cilium-cni", "azure": {"interface-name": "eth1", "x": 1}}]}))
    options = {"kubeconfig": tmp_path / "none", "node_name": "w1", "ipam_mode": "azure", "netconf_path": path}
    plan = run_step(converge, ARGUMENT_SPEC, check=True, pod_cidrs=[UNKNOWN], **options)
    assert (plan["changed"], plan["pod_cidrs"]) == (True, [UNKNOWN])
    assert plan["cilium_node"]["spec"]["azure"] == {"interface-name": "eth1"}
    assert "does not apply azure.x" in plan["warnings"]
    assert not run_step(converge, ARGUMENT_SPEC, check=True, on_missing_crd="warn", **options)["changed"]
    assert "does not exist" in run_step(converge, ARGUMENT_SPEC, fails=True, **options)["msg"]
