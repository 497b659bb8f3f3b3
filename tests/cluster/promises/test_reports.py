"""What a run reports comes from what it did."""

import json
import os
from unittest import mock

import pytest

STATE = "/var/lib/baremetal-kube/state.json"


@pytest.mark.extended
def test_a_rollout_and_a_reset_run_beside_a_host_named_like_localhost_and_under_the_free_strategy(site):
    extra = site.lab.inventory_dir / "more.ini"
    extra.write_text("[elsewhere]\n127.0.0.1\n")
    try:
        with mock.patch.dict(os.environ, ANSIBLE_STRATEGY="free"):
            site.set("w2", kube_node_labels={"rack": "b"})
            assert site.play("bootstrap").turns == ["w2"]
            reset = site.play("reset", "--check", kube_reset_hosts="w2", kube_drain_force=True)
            assert "Give the play `strategy: linear`" in site.refuse(site.roles("host"), "--limit=w1,w2")
    finally:
        extra.unlink()
    assert ("w2", "delete the Node w2") in reset.actions


def test_a_refused_run_says_where_each_node_stands_and_its_error_once(site, tmp_path):
    site.set("cp1", kube_cni_mtu="large")
    run = site.fail("bootstrap", kube_report_path=str(tmp_path / "report.json"))
    site.set("cp1")
    assert json.loads((tmp_path / "report.json").read_text()) == run.report
    assert (run.report["succeeded"], run.standing) == (
        False,
        {"cp1": "refused", "w1": "not reached", "w2": "not reached"},
    )
    assert "cp1 refused see the error above" in run.text
    assert run.text.count("kube_cni_mtu") == 1


@pytest.mark.extended
def test_no_host_stops_the_audit_and_a_run_makes_lost_state_anew(site):
    site.set("cp1", kube_kubelet_config={"maxPod": 50})
    site.sh("w1", f": > {STATE}")
    newer = site.sh("w2", f"cat {STATE}")
    site.write("w2", STATE, '{"format": 99}', "600")
    rows = site.play("audit").report["nodes"]
    site.write("w2", STATE, newer, "600")
    site.set("cp1")
    assert {host: row["state"] for host, row in rows.items()} == {"cp1": "drift", "w1": "drift", "w2": "error"}
    for host, phrase in {"cp1": "maxPod", "w1": "a run makes it anew", "w2": "from a newer release"}.items():
        assert phrase in rows[host]["findings"][0]["detail"]

    site.sh("cp1", f"echo '{{' > {STATE}")
    assert site.play("bootstrap").turns == ["w1", "cp1"]
    site.play("audit", kube_audit_fail_on_drift=True)
