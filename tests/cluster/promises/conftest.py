"""The files here share one dual-stack cluster. Each test leaves it working, so any of them can run alone."""

import pytest
from labkit import traffic
from support.site import Site


@pytest.fixture(scope="session")
def site(lab):
    site = Site(lab, control_planes=1, workers=2)
    site.play("bootstrap")
    traffic.eventually(lambda: traffic.apply(traffic.pod("peer", "w2")))
    traffic.kubectl("--namespace=kube-system", "rollout", "status", "deployment/coredns", "--request-timeout=60s")
    traffic.assert_runs_a_pod("w1", peer="peer")
    return site
