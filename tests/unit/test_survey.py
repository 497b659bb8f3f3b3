"""Whether a cluster exists, and that a second one is never made."""

import itertools

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import rivals, survey
from support import nodes, probes
from support.probes import blank, member, record
from support.tables import assert_only, rows

HEALTHY = member("init", administered=probes.live())
SICK = member("init", admin_error="connection refused")
HALF_MADE = blank(record=record("init", "started"), traces=[paths.ADMIN_KUBECONFIG])
HALF_JOINED = blank(record=record("join-control-plane", "started"))
FOREIGN = blank(traces=[paths.KUBELET_KUBECONFIG])
DOWN = None


def surveyed(hosts, limit=None, kubeconfig=None):
    reached = {name: found for name, found in hosts.items() if found}
    in_play = [name for name in reached if name in (limit or reached)]
    return survey([name for name in hosts if name.startswith("cp")], in_play, reached, kubeconfig)


INITIALISED = {
    "blank hosts": ({"cp1": blank(), "cp2": blank(), "w1": blank()}, None, "cp1"),
    "a blank first one outside the limit": ({"cp1": blank(), "cp2": blank()}, ["cp2"], "cp2"),
    "a cut init is resumed, wherever its host stands": ({"cp1": blank(), "cp2": HALF_MADE}, None, "cp2"),
}
JOINED = {
    "the first is new": ({"cp1": blank(), "cp2": HEALTHY}, None),
    "the first is down": ({"cp1": DOWN, "cp2": HEALTHY}, None),
    "the first has lost its API server": ({"cp1": SICK, "cp2": HEALTHY}, None),
    "the healthy one is outside the limit": ({"cp1": blank(), "cp2": HEALTHY}, ["cp1"]),
}
CLOSED = {
    "the only other one is down": ({"cp1": blank(), "cp2": DOWN}, None, "cp2 cannot be reached, and may hold"),
    "a rebuilt one beside its old worker": ({"cp1": blank(), "w1": member()}, None, "w1 belongs to a cluster"),
    "a rebuilt one beside a sick one": ({"cp1": blank(), "cp2": SICK}, ["cp1"], "cp2: connection refused"),
    "a node of plain kubeadm": ({"cp1": blank(), "w1": FOREIGN}, None, "w1 belongs to a cluster"),
    "a cut join": ({"cp1": blank(), "cp2": HALF_JOINED}, None, "cp2 belongs to a cluster"),
    "a cut init outside the limit": ({"cp1": blank(), "cp2": HALF_MADE}, ["cp1"], "cp2 has not finished"),
    "a cut init beside a member": ({"cp1": HALF_MADE, "w1": member()}, None, "w1 belongs to a cluster"),
    "two cut inits": ({"cp1": HALF_MADE, "cp2": HALF_MADE}, None, "cp2 has not finished"),
    "the endpoint answers": ({"cp1": blank(endpoint_answers=True)}, None, "An API server answers"),
    "the token works": ({"cp1": blank(), "w1": blank(token_works=True)}, None, "An API server answers"),
    "only workers are in the run": ({"cp1": blank(), "w1": blank()}, ["w1"], "There is no cluster to join"),
}


@rows(("hosts", "limit", "expected"), INITIALISED)
def test_one_host_initialises(hosts, limit, expected):
    found = surveyed(hosts, limit)
    assert (found.exists, found.init_host, found.api_host) == (False, expected, expected)


@rows(("hosts", "limit"), JOINED)
def test_a_healthy_control_plane_speaks_for_the_cluster(hosts, limit):
    found = surveyed(hosts, limit)
    assert (found.exists, found.init_host, found.api_host, found.live) == (True, None, "cp2", probes.live())


@rows(("hosts", "limit", "reason"), CLOSED)
def test_nothing_is_initialised_and_a_newcomer_is_told_why(hosts, limit, reason):
    found = surveyed(hosts, limit)
    assert (found.init_host, found.has_admin) == (None, False)
    assert_only(probes.plan(within=found).problems, reason)


def test_a_control_plane_in_the_run_speaks_for_a_cluster_that_is_down_once_it_is_repaired():
    found = surveyed({"cp1": SICK, "w1": blank()})
    assert (found.is_down, found.api_host, found.ca_hashes) == (True, "cp1", [nodes.CA_HASH])
    assert_only(probes.plan(within=found).problems, "cp1: connection refused")


def test_control_planes_of_two_clusters_are_refused():
    found = {"cp1": HEALTHY, "cp2": blank(), "cp3": {**SICK, "ca_hashes": ["sha256:other"]}}
    assert_only(rivals(list(found), found), "cp1 and cp3 are control planes of two clusters")


def test_a_working_kubeconfig_proves_a_cluster():
    found = surveyed({"cp1": blank()}, kubeconfig=probes.live())
    assert (found.init_host, found.api_host, found.uses_kubeconfig) == (None, None, True)


def test_no_order_or_limit_initialises_beside_a_member():
    states = (blank(), DOWN, HALF_MADE, HALF_JOINED, SICK, HEALTHY, FOREIGN)
    for chosen in itertools.product(states, repeat=3):
        hosts = dict(zip(("cp1", "cp2", "cp3"), chosen, strict=True))
        if any(state in (SICK, HEALTHY, FOREIGN) for state in chosen):
            assert {surveyed(hosts, limit).init_host for limit in (None, ["cp1"], ["cp2", "cp3"])} == {None}, hosts


CUT_INITS = {
    "it is resumed where there is no cluster": ({"within": probes.new_cluster(), "control_plane": True}, None),
    "it is refused beside a live cluster": ({"control_plane": True}, "second cluster"),
    "it is refused on a host that is now a worker": ({}, "second cluster"),
}


@rows(("options", "problem"), CUT_INITS)
def test_a_cut_init(options, problem):
    assert_only(probes.plan(enrolment=HALF_MADE, **options).problems, problem)


def test_a_token_does_not_let_a_cut_init_go_on_beside_a_cluster():
    enrolment = {**HALF_MADE, "token_works": True, "cluster": probes.live()}
    planned = probes.plan(enrolment=enrolment, within=surveyed({"cp1": DOWN}), join_token=nodes.TOKEN)
    assert_only(planned.problems, "second cluster")
