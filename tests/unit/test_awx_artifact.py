"""A plan as a job's artifact, after AWX has written it into the next job's variables and Ansible has read them."""

from ansible.parsing.dataloader import DataLoader
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import plain
from support.approvals import cluster, refusal
from support.awx_jobs import extra_variables


def test_text_that_looks_like_a_number_or_a_switch_still_binds():
    given = {"workers": ("w1", "12"), "kubelet_config": {"maxPods": 50}, "drain_force": True}
    check = cluster(**given)
    check.schedule()
    artifacts = check.task("report", "finished")["ansible_stats"]["data"]
    plan = plain(DataLoader().load(extra_variables({"extra_vars": "{}"}, artifacts)))["kube_report"]
    assert refusal(cluster(**given), plan) is None
    assert "maxPods is 51, and in the plan it is 50" in refusal(
        cluster(**given | {"kubelet_config": {"maxPods": 51}}), plan
    )
