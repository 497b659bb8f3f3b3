"""podcidr_wait says why a Node may have no pod CIDR."""

from support import modules


def test_a_node_without_a_cidr_gets_both_likely_causes(apiserver, node_name):
    apiserver.create_node(node_name)
    message = modules.refuse("podcidr_wait", kubeconfig=apiserver.admin_kubeconfig, node_name=node_name, timeout=0)
    assert "--allocate-node-cidrs" in message
    assert "the cluster's pod range is used up" in message
