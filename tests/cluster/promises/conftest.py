"""The files here share one dual-stack cluster. Each test leaves it working, and as its inventory says."""

import pytest
from labkit import traffic
from support.clusters import dual_stack


def with_a_peer(clusters):
    clusters.get(dual_stack)
    traffic.eventually(lambda: traffic.apply(traffic.pod("peer", "w2")))
    traffic.kubectl("--namespace=kube-system", "rollout", "status", "deployment/coredns", "--request-timeout=60s")
    traffic.assert_runs_a_pod("w1", peer="peer")


@pytest.fixture
def site(clusters, request):
    request.applymarker(pytest.mark.shares_cluster)
    return clusters.get(with_a_peer)
