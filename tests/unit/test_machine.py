"""Whether the machine that answered is the host that the inventory means."""

from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import fleet, machine
from support import probes
from support.probes import blank, member, node, record
from support.tables import assert_only, rows

INVENTORY = ["a", "b", "n1", "n2.example.com", "10.0.0.5"]


def joined(name, host=None, **fields):
    return member(record=record(name=name, host=host, **fields), name=name, last_host=host)


# The host, its kube_node_name, what answered, whether that proves it, and the refusal.
CLAIMS = {
    "its own name": ("n1", None, joined("n1"), True, None),
    "a name with a domain": ("n1", None, joined("n1.example.com"), True, None),
    "a name without one": ("n2.example.com", None, joined("n2"), True, None),
    "another letter case": ("N1", None, joined("n1"), True, None),
    "the alias that it has recorded": ("a", None, joined("x", "a"), True, None),
    "an alias from before such records": ("a", None, joined("x"), False, None),
    "an alias that was renamed": ("a", None, joined("x", "gone"), False, None),
    "another host's name": ("a", None, joined("n1"), False, "is the node n1 (machine id id-n1), and not a"),
    "another host's alias": ("a", None, joined("x", "b"), False, "which the inventory called b"),
    "its name, on another host's machine": ("n1", None, joined("n1", "b"), False, "which the inventory called b"),
    "a stranger, while its own Node exists": ("live", None, joined("x"), False, "and not live"),
    "kube_node_name settles it": ("a", "x", joined("x", "b"), True, None),
    "kube_node_name of another": ("n1", "x", joined("n1", "n1"), False, "A Node cannot be renamed"),
    "a new name after a failed join": ("a", "y", joined("x", "a", phase="started"), False, None),
    "a blank machine": ("a", None, blank(hostname="x"), False, None),
    "a blank machine with another host's name": ("a", None, blank(hostname="b"), False, "is the host b"),
    "a blank machine that is given a name": ("a", "y", blank(hostname="b"), False, None),
}


@rows(("host", "node_name", "enrolment", "is_proven", "refusal"), CLAIMS)
def test_a_claim(host, node_name, enrolment, is_proven, refusal):
    claim = machine.Claim(host, node_name, INVENTORY)
    assert machine.is_proven(claim, enrolment) == is_proven
    assert_only(list(filter(None, [machine.mistaken(claim, enrolment, {"live": node()})])), refusal)


MEMBERS = {
    "a copy of its disk": ({"enrolment": member(node=node(machine_id="x", ips=["10.0.0.6"]))}, "is a copy of"),
    "a machine id that was made anew": ({"enrolment": member(node=node(machine_id="x"))}, None),
    "the hash of another cluster": (
        {"enrolment": member(cluster=probes.live()), "within": probes.Cluster(True), "join_ca_hash": "0" * 64},
        "another cluster than that of kube_join_ca_hash",
    ),
    "nodes that may not list each other": ({"enrolment": member(may_list_nodes=False)}, "kubectl create clusterrole"),
    "unless the run can allow it": (
        {"enrolment": member(may_list_nodes=False), "within": probes.cluster(shares_nodes=False)},
        None,
    ),
    "or something else routes": ({"enrolment": member(may_list_nodes=False), "trial_skip": "peers"}, None),
}


@rows(("options", "problem"), MEMBERS)
def test_a_live_node(options, problem):
    assert_only(probes.plan(**options).problems, problem)


def test_a_new_node_is_refused_while_a_live_peer_outside_the_run_would_not_route_to_it():
    old = {"pod_cidrs": ["10.244.1.0/24"], "follows_routes": False}
    peers = {"old": node(**old), "dead": node(**old, ready=False), "new": node(pod_cidrs=["10.244.2.0/24"])}
    found = fleet.unrouted({"n1": probes.plan().summary()}, probes.cluster(nodes=peers))
    assert_only(list(found), "old would not learn the route")


def test_a_worker_whose_join_failed_takes_the_hosts_new_name():
    began = blank(record=record(phase="started", name="n" * 64), last_host="n1")
    planned = probes.plan(enrolment=began, facts={"hostname": "short"})
    assert (planned.node.spec.name, planned.problems) == ("short", [])
