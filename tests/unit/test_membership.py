"""Which joins, upgrades and changes to a live cluster are refused, for one node and across nodes."""

import dataclasses
import math
from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import fleet, joins, upgrading
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Cluster
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.control_plane import audit_findings
from support import control_plane_facts, nodes, probes
from support.probes import blank, cluster, member, plan
from support.tables import assert_only, rows

OTHER_CA = "sha256:" + "7b" * 32
CLOSED = Cluster(exists=True, obstacle="No control plane answers.")
CONTROL_PLANE = {"control_plane": True}

JOINS = {
    "an older patch": ({"version": "1.34.1"}, None),
    "a kubelet newer than the API server": ({"version": "1.35.0"}, "newer than the API server's 1.34.3"),
    "an older minor through kubeadm": ({"version": "1.33.5"}, "kubeadm joins a cluster of 1.34.3"),
    "an older minor without kubeadm": ({"version": "1.31.5", "kubelet_identity": "issued"}, None),
    "too old even so": ({"version": "1.30.5", "kubelet_identity": "issued"}, "over 3 minor versions behind"),
    "a control plane": (CONTROL_PLANE, None),
    "a control plane of another patch": ({**CONTROL_PLANE, "version": "1.34.1"}, "not with 1.34.1"),
    "a control plane with only a kubeconfig": (
        {**CONTROL_PLANE, "within": Cluster(exists=True, uses_kubeconfig=True, live=probes.live())},
        "only join beside a healthy one",
    ),
    "a control plane whose peer has older settings": (
        {**CONTROL_PLANE, "within": dataclasses.replace(cluster(), api_host="cp9")},
        "since cp9 was last run",
    ),
    "a vendor's version": ({"within": cluster("1.33.2-vendor.1+abc"), "version": "1.34.3"}, "server's 1.33.2"),
    "another machine's name": (
        {"within": cluster(nodes={"n1": probes.node(machine_id="id-other")})},
        "Node of machine id-other, and this is machine id-n1",
    ),
    "its own earlier Node": ({"within": cluster(nodes={"n1": probes.node()})}, None),
    "another CA's hash": ({"join_ca_hash": OTHER_CA}, "is not the cluster's"),
    "the kubelet's health at its address": ({"kubelet_config": {"healthzBindAddress": "10.0.0.5"}}, None),
    "at another's": ({"kubelet_extra_args": {"healthz-bind-address": "10.0.0.6"}}, "not an address of this host"),
    "a token alone": ({"within": CLOSED, "join_token": nodes.TOKEN}, "needs kube_api_endpoint and kube_join_ca_hash"),
    "a token that works": ({"within": CLOSED, "enrolment": blank(token_works=True, cluster=probes.live())}, None),
    "a rejected token": ({"within": CLOSED, "enrolment": blank(error="it has expired")}, "it has expired"),
    "a rejected token that can be replaced": ({"enrolment": blank(error="it has expired")}, None),
    "files of someone else's cut join": (
        {"enrolment": blank(traces=[paths.BOOTSTRAP_KUBECONFIG], ca_hashes=[nodes.CA_HASH])},
        "Something else has set this host up",
    ),
    "files of our own": ({"enrolment": member(record=probes.record(phase="started"))}, None),
    "someone's etcd on a control plane": ({**CONTROL_PLANE, "enrolment": blank(etcd_data=True)}, "/var/lib/etcd"),
    "someone's etcd on a worker": ({"enrolment": blank(etcd_data=True)}, None),
}


@rows(("options", "problem"), JOINS)
def test_a_newcomer(options, problem):
    assert_only(plan(**options).problems, problem)


def test_an_unset_version_is_the_nodes_own_and_else_the_clusters():
    old, new = plan(enrolment=member(version="1.32.1")), plan(within=cluster("1.33.2"))
    assert (str(old.node.spec.version), str(new.node.spec.version)) == ("1.32.1", "1.33.2")


GUARDED = member(guard={"owner": "elsewhere/1", "restored": None})
WORKERS_CHANGES = {
    "none": ({}, None),
    "a patch": ({"version": "1.34.4"}, None),
    "another name for the endpoint": ({"api_endpoint": "lb.test"}, None),
    "a minor": ({"enrolment": member(version="1.33.5"), "version": "1.34.3"}, "baremetal.kube.upgrade"),
    "its name": ({"node_name": "n2"}, "A Node cannot be renamed"),
    "its host name alone": ({"facts": {"hostname": "n2"}}, None),
    "its role": (CONTROL_PLANE, "joined as a worker"),
    "its identity": ({"kubelet_identity": "issued"}, "cannot change to issued"),
    "its cluster": ({"within": cluster(ca_hashes=[OTHER_CA])}, "their CAs differ"),
    "a second CA": ({"within": cluster(ca_hashes=[OTHER_CA, nodes.CA_HASH])}, None),
    "an expired certificate": ({"enrolment": member(expired="2020-01-02")}, None),
    "that for a role alone": ({"enrolment": member(expired="2020-01-02"), "flow": None}, "expired on 2020-01-02"),
    "a role alone during a rollout": ({"enrolment": GUARDED, "flow": None}, "elsewhere/1 is under way"),
    "a playbook during a rollout": ({"enrolment": GUARDED}, None),
}


@rows(("options", "problem"), WORKERS_CHANGES)
def test_a_change_to_a_live_worker(options, problem):
    assert_only(plan(**{"enrolment": member(), **options}).problems, problem)


def control_plane(**options):
    made = probes.plan(control_plane=True, api_endpoint=probes.ENDPOINT).enrolled()
    return plan(enrolment=member(record=made), control_plane=True, **options)


def patch(**fields):
    return {"kubeadm_patches": {"kind": "ClusterConfiguration", **fields}}


FIXED = {
    "the version": ({"version": "1.34.4"}, "baremetal.kube.upgrade"),
    "the endpoint": ({"api_endpoint": "lb.test"}, "Only the playbook baremetal.kube.bootstrap moves it"),
    "the port": ({"api_port": 443}, "cannot move to 10.0.0.5 port 443"),
    "the address": ({"facts": {"addresses": [probes.address("10.0.0.6/24")]}}, "cannot move to 10.0.0.6"),
    "the Services": ({"service_subnets": "10.97.0.0/16"}, "subnets of a live cluster cannot change"),
    "the name": ({"cluster_name": "prod"}, "clusterName cannot change from kubernetes to prod"),
    "the domain": ({"dns_domain": "prod.test"}, "networking.dnsDomain cannot change"),
    "no kube-proxy": ({"proxy_mode": "none"}, "to or from none"),
    "an external etcd": ({"etcd_external": {"endpoints": ["https://etcd.test"]}}, "cannot be set or unset"),
    "etcd's directory": (patch(etcd={"local": {"dataDir": "/srv"}}), "etcd.local.dataDir cannot change"),
    "the keys' algorithm": (patch(encryptionAlgorithm="ECDSA-P256"), "every key would have to be replaced"),
}
APPLIED = {
    "nothing": ({}, []),
    "a kubelet setting": ({"kubelet_config": {"maxPods": 9}}, []),
    "a name in the certificate": ({"api_cert_sans": "lb.test"}, ["cluster", "certificate"]),
    "a scheduler flag": (patch(scheduler={"extraArgs": {"v": "2"}}), ["cluster", "kube-scheduler"]),
    "a name in etcd's certificate": (
        patch(etcd={"local": {"serverCertSANs": ["etcd.test"]}}),
        ["cluster", "etcd", "etcd-certificates"],
    ),
    "the proxy mode": ({"proxy_mode": "nftables"}, ["kube-proxy"]),
}


@rows(("options", "problem"), FIXED)
def test_what_a_live_control_plane_cannot_change(options, problem):
    assert_only(control_plane(**options).problems, problem)


@rows(("options", "parts"), APPLIED)
def test_only_the_changed_parts_of_a_control_plane_are_renewed(options, parts):
    planned = control_plane(**options)
    assert (planned.problems, planned.summary().reconfigure) == ([], parts)


def flagged(*flags):
    return member(version="1.33.5", operator_flags={"/etc/default/kubelet": list(flags)})


UPGRADES = {
    "the next minor": (member(version="1.33.5"), "1.34.3", None),
    "back a patch": (member(), "1.34.1", None),
    "back a minor": (member(), "1.33.5", "cannot go back"),
    "over a minor": (member(version="1.32.1"), "1.34.3", "Upgrade to 1.33 first"),
    "a host that has not joined": (blank(), "1.34.3", "not a node"),
    "an operator's flag that stays": (flagged("--max-pods", "77"), "1.34.3", None),
    "one that was removed": (flagged("--register-schedulable"), "1.34.3", "/etc/default/kubelet: "),
}


@rows(("enrolment", "version", "problem"), UPGRADES)
def test_the_upgrade_of_a_node(enrolment, version, problem):
    assert_only(plan(enrolment=enrolment, flow="upgrade", version=version).problems, problem)


# The versions of the live Nodes, and those asked of the ones in the run.
FLEET_UPGRADES = {
    "all together": ({"cp1": "1.33.5", "w1": "1.33.5"}, {"cp1": "1.34.3", "w1": "1.34.3"}, None),
    "a worker later": ({"cp1": "1.34.3", "w1": "1.33.5"}, {"w1": "1.34.3"}, None),
    "a worker first": ({"cp1": "1.33.5", "w1": "1.33.5"}, {"w1": "1.34.3"}, "newer than a control plane's 1.33.5"),
    "a control plane left out": (
        {"cp1": "1.33.5", "cp2": "1.33.5", "w1": "1.33.5"},
        {"cp1": "1.34.3", "w1": "1.34.3"},
        "newer than a control plane's 1.33.5",
    ),
    "one left out twice": ({"cp1": "1.33.5", "cp2": "1.32.1"}, {"cp1": "1.34.3"}, "two minor versions behind"),
    "two targets": ({"cp1": "1.33.5", "cp2": "1.33.5"}, {"cp1": "1.34.3", "cp2": "1.34.1"}, "must be the same"),
    "a worker left far behind": ({"cp1": "1.33.5", "w1": "1.30.1"}, {"cp1": "1.34.3"}, "w1 would be over 3"),
    "a Node that never reported": ({"cp1": "1.33.5", "cp2": ""}, {"cp1": "1.34.3"}, None),
}


@rows(("running", "asked", "problem"), FLEET_UPGRADES)
def test_the_upgrade_of_a_cluster(running, asked, problem):
    live = {name: probes.node(version=found, control_plane=name[0] == "c") for name, found in running.items()}
    planned = {name: SimpleNamespace(name=name, version=to, control_plane=name[0] == "c") for name, to in asked.items()}
    assert_only(fleet.upgrade_problems(planned, cluster(nodes=live)), problem)


def test_an_upgrade_needs_a_control_plane():
    assert_only(fleet.upgrade_problems({}, CLOSED), "No control plane answers.")


RENEWALS = {
    "a leaf that ends soon": (f"{paths.PKI_DIR}/apiserver.crt", 10, True),
    "one that lasts": (f"{paths.PKI_DIR}/apiserver.crt", 60, False),
    "one that is not kubeadm's": (f"{paths.PKI_DIR}/oidc.crt", 10, False),
    "a CA": (f"{paths.PKI_DIR}/front-proxy-ca.crt", 10, False),
    "the kubelet's own": (f"{paths.KUBELET_DIR}/pki/kubelet-client-current.pem", 10, False),
}


@rows(("path", "days", "expected"), RENEWALS)
def test_an_upgrade_renews_what_kubeadm_can(path, days, expected):
    enrolment = member("init", certificates={path: str(date.today() + timedelta(days))})
    assert (
        bool(upgrading.certificates_to_renew(plan(enrolment=enrolment, control_plane=True).node, "upgrade")) is expected
    )


def test_a_certificate_that_kubeadm_cannot_renew_is_refused():
    enrolment = member("init", certificates={f"{paths.PKI_DIR}/apiserver.crt": str(date.today())})
    node = plan(control_plane_facts.found(keys=[]), enrolment, control_plane=True).node
    assert_only(upgrading.problems(node), f"cannot renew it without {paths.PKI_DIR}/ca.key")


def upgraded(images, stored="1.34.3", kubelet="1.33.4", recorded="1.33.4", api=True, adopted=False, **options):
    """A control plane with these versions in its manifests, the cluster's settings, its Node and its record."""
    made = probes.plan(control_plane=True, api_endpoint=probes.ENDPOINT, version=recorded).enrolled()
    made |= {"adopted": None} if adopted else {}
    parts = ("kube-apiserver", "kube-scheduler")
    texts = {part: f"image: registry.test:5000/{part}:v{tag}\n" for part, tag in zip(parts, images, strict=True)}
    within = cluster(images[0], {"kubernetesVersion": f"v{stored}"}) if api else CLOSED
    enrolment = member(record=made, node=probes.node(version=kubelet) if api else None)
    return plan(control_plane_facts.found(manifests=texts), enrolment, within, control_plane=True, **options)


OLD, NEW, MIXED = ("1.33.4", "1.33.4"), ("1.34.3", "1.34.3"), ("1.34.3", "1.33.4")
UNFINISHED = {
    "undone after kubeadm's part": {"images": NEW},
    "cut inside kubeadm's part": {"images": MIXED, "stored": "1.33.4"},
    "cut before the kubelet, and not yet undone": {"images": NEW, "recorded": "1.34.3"},
    "finished on another control plane only": {"images": OLD},
}


@pytest.mark.parametrize("state", UNFINISHED.values(), ids=list(UNFINISHED))
def test_only_the_upgrade_goes_on_from_an_unfinished_one(state):
    remedy = "Set kube_version to 1.34.3, and run the playbook baremetal.kube.upgrade."
    for version in ({}, {"version": "1.33.4"}, {"version": "1.34.3"}):
        assert_only(upgraded(**state, **version, **patch(apiServer={"extraArgs": {"v": "2"}})).problems, remedy)
    assert_only(upgraded(**state, flow="upgrade").problems, remedy)
    assert_only(upgraded(**state, flow="upgrade", version="1.33.4").problems, "cannot go back")
    planned = upgraded(**state, flow="upgrade", version="1.34.3")
    assert (planned.problems, planned.summary("upgrade").upgrade) == ([], True)
    assert [each.kind for each in audit_findings(planned.node, planned.documents)] == ["skew"]


def test_the_manifests_tell_of_an_unfinished_upgrade_while_the_api_server_is_down():
    assert_only(upgraded(NEW, api=False).problems, "1.33.4 in the kubelet; 1.34.3 in kube-apiserver, kube-scheduler")
    assert upgraded(OLD, api=False).problems == []


@pytest.mark.parametrize(("kubelet", "newest"), [("1.34.1", "1.34.3"), ("1.34.5", "1.34.5")])
def test_an_adopted_kubelet_of_another_patch_release_stops_only_a_change_to_the_control_plane(kubelet, newest):
    state = {"images": NEW, "kubelet": kubelet, "recorded": kubelet, "adopted": True}
    change = patch(apiServer={"extraArgs": {"v": "2"}})
    assert (upgraded(**state).problems, upgraded(**state).summary().upgrade) == ([], False)
    assert_only(upgraded(**state, **change).problems, f"Set kube_version to {newest}")
    planned = upgraded(**state, **change, flow="upgrade", version=newest)
    assert (planned.problems, planned.summary("upgrade").upgrade) == ([], True)


def test_a_finished_upgrade_is_not_due():
    planned = upgraded(NEW, kubelet="1.34.3", recorded="1.34.3")
    assert (planned.problems, planned.summary().upgrade) == ([], False)


@pytest.mark.parametrize(("workers", "forks"), [(1, 5), (500, 5), (500, 1), (51, 50)])
def test_the_token_of_each_turn_outlasts_its_slowest_joins(workers, forks):
    steps = {**{f"w{n}": "join" for n in range(workers)}, "cp2": "join-control-plane", "cp3": "join-control-plane"}
    planned = {host: SimpleNamespace(step=step) for host, step in {**steps, "cp1": "init", "old": None}.items()}
    turns = joins.turns(planned, dict.fromkeys(steps, 100), forks)
    assert [(turn.hosts, turn.control_plane) for turn in turns[:2]] == [(["cp2"], True), (["cp3"], True)]
    assert sorted(host for turn in turns for host in turn.hosts) == sorted(steps)
    for turn in turns:
        assert 100 * math.ceil(len(turn.hosts) / forks) <= turn.seconds <= 1000


def second(**options):
    own = {"hostname": "n2", "machine_id": "id-n2", "addresses": [probes.address("10.0.0.6/24")]}
    return plan(**{**options, "facts": {**own, **options.get("facts", {})}}).summary()


PAIRS = {
    "two distinct hosts": ({}, None),
    "one name": ({"facts": {"hostname": "N1"}}, "a, b have the node name n1"),
    "one machine id": ({"facts": {"machine_id": "id-n1"}}, "a, b have the machine id id-n1"),
    "one address": ({"facts": {"addresses": [probes.address("10.0.0.5/24")]}}, "a, b have the address 10.0.0.5"),
    "two networks": ({"cni": "cilium"}, 'kube_cni must be the same on all nodes, and is "bridge" on a; "cilium" on b'),
    "control planes that differ": ({**CONTROL_PLANE, "image_repository": "x.test"}, "The control planes differ"),
    "a clone of a Node outside the run": ({"facts": {"machine_id": "id-old"}}, "machine id of the Node old"),
}


@rows(("options", "problem"), PAIRS)
def test_hosts_are_checked_against_each_other(options, problem):
    planned = {"a": plan(control_plane=True).summary(), "b": second(**options)}
    within = cluster(nodes={"old": probes.node(machine_id="id-old")})
    assert_only(fleet.problems(planned, within, {}, enrols=True), problem)


GROUPS = {
    "one control plane": ({CONTROL_PLANES: ["n1"]}, {}, None),
    "several with no endpoint": ({CONTROL_PLANES: ["n1", "n2"]}, {}, "one address for all"),
    "several with a virtual IP": ({CONTROL_PLANES: ["n1", "n2"]}, {"api_vip": "10.0.0.2"}, None),
    "Kubespray's group": ({"kube_node": ["w1"]}, {}, "Use kube_workers"),
    "Kubespray's group beside ours": ({"kube_node": ["w1"], WORKERS: ["w1"]}, {}, None),
}


@rows(("groups", "variables", "problem"), GROUPS)
def test_the_groups_of_a_new_cluster(groups, variables, problem):
    planned = {"n1": probes.first(**variables).summary()}
    assert_only(fleet.problems(planned, probes.new_cluster(), groups, enrols=True), problem)


def test_a_problem_of_many_hosts_is_told_once():
    assert fleet.by_text({f"w{n}": ["No."] for n in range(7)}) == ["w0, w1, w2, w3, w4 and 2 more: No."]
