"""What a job of the AWX kit is given: the collection of its own clone, and in a workflow the approved plan."""

import json

import pytest
from support import repository
from support.awx_api import Awx
from support.awx_jobs import Launcher, load_kit

REPORT = {"format": 1, "nodes": {"w1": {"because": ["kubelet maxPods: 110 -> 150", "{{ 1 + 1 }}"], "name": None}}}
# It takes the place of the real one, which needs hosts.
PLAYBOOK = """
- hosts: localhost
  gather_facts: false
  tasks:
    - ansible.builtin.set_stats:
        data:
          kube_report: "{{ report }}"
          given: "{{ kube_approved_plan }}"
"""


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("awx")
    awx = Awx(directory)
    load_kit(awx, repository.publish(directory / "kube.git"))
    (awx.clone(awx.one("projects")) / "playbooks/bootstrap.yml").write_text(PLAYBOOK)
    return Launcher(awx, lambda: json.dumps({"all": {"vars": {"report": {}}}, "_meta": {"hostvars": {}}}))


def test_only_the_real_job_of_a_workflow_gets_the_plan(jobs):
    workflow = jobs.workflow("lab: plan, approve, bootstrap")
    planned = next(workflow)
    assert planned.artifacts["given"] == ""
    planned.artifacts["kube_report"] = REPORT
    _, applied = workflow
    assert applied.artifacts["given"] == REPORT
    assert jobs.launch("lab: bootstrap").artifacts["given"] == ""


def test_the_real_job_fails_without_a_plan(jobs):
    workflow = jobs.workflow("lab: plan, approve, bootstrap", applies=False)
    next(workflow).artifacts.clear()
    _, refused = workflow
    assert "The check job of this workflow left no artifact kube_report" in refused.output


def test_a_job_finds_the_collection_though_nothing_is_installed(jobs):
    """The inventory has no node, which one of the collection's own actions tells."""
    job = jobs.launch("lab: audit", succeeds=False)
    (failure,) = (event["event_data"] for event in job.events if event["event"] == "runner_on_failed")
    assert failure["task_action"] == "baremetal.kube.plan"
    assert "kube_control_plane" in failure["res"]["msg"]
