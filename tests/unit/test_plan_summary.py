"""What a node's plan says about itself."""

from support.probes import address, member, plan
from support.tables import rows

TWO_NETWORKS = {"addresses": [address("10.0.0.5/24"), address("172.20.0.5/24", "eno2")]}
SOURCES = {
    "detected": ({}, {"ipv4": "the host's only network", "name": "the host name", "version": "the API server"}),
    "given": (
        {"facts": TWO_NETWORKS, "node_interface": "eno2", "node_name": "n2", "version": "1.34.1"},
        {"ipv4": "kube_node_interface (eno2)", "name": "kube_node_name", "version": "kube_version"},
    ),
    "kept": (
        {"facts": TWO_NETWORKS, "enrolment": member()},
        {"ipv4": "its Node", "name": "its Node", "version": "the node"},
    ),
}


@rows(("options", "sources"), SOURCES)
def test_each_resolved_value_names_its_source(options, sources):
    assert plan(**options).summary().sources == sources


def test_a_kubeconfig_without_a_node_is_not_taken_for_a_finished_join():
    registered, deleted = (plan(enrolment=found).summary() for found in (member(), member(node=None)))
    assert (registered.step, registered.lost_its_node) == (None, False)
    assert (deleted.step, deleted.lost_its_node) == ("verify", True)
