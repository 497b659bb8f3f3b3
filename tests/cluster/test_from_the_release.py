"""A cluster that the first release made, and left in the middle of a turn, is taken over with no loss."""

import os
from unittest import mock

import pytest
from labkit import traffic
from labkit.paths import CHECKOUT
from labkit.shell import call
from labkit.traffic import get
from support.site import Site

RELEASE = "7cf63c2"


@pytest.mark.extended
def test_its_nodes_take_one_turn_and_keep_their_pods(lab, tmp_path):
    archive, collection = tmp_path / "release.tar", tmp_path / "ansible_collections/baremetal/kube"
    if call("git", f"--git-dir={CHECKOUT / '.git'}", "archive", f"--output={archive}", RELEASE, check=False).returncode:
        pytest.skip(f"This checkout lacks the commit {RELEASE}.")
    collection.mkdir(parents=True)
    call("tar", "--extract", f"--file={archive}", f"--directory={collection}")
    site = Site(lab, control_planes=1, workers=1)
    site.set("w1", kube_node_labels={"rack": "a"})
    with mock.patch.dict(os.environ, ANSIBLE_COLLECTIONS_PATH=str(tmp_path)):
        site.play("bootstrap")
        traffic.mesh()
        site.kill_at("w1", '"start --no-block kubelet"', "bootstrap", after=True, kube_kubelet_config={"maxPods": 50})

    lab.add("w2")
    assert "would not learn the route to a new node's pods" in site.refuse("join", "--limit=w2")
    run = site.predicted("bootstrap")

    assert run.turns == ["w1", "cp1"]
    assert [get("pod", f"echo-{host}")["status"]["containerStatuses"][0]["restartCount"] for host in run.turns] == [
        0,
        0,
    ]
    assert len(traffic.mesh()) == 6
    site.play("audit", kube_audit_fail_on_drift=True)
