"""The Job before an upgrade, against a real API server. The tests stand in for its controllers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm.health_job import JOBS, in_place_of_kubeadms
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll

NOW = "2026-01-01T00:00:00Z"


@pytest.fixture
def admin(apiserver, node_name):
    apiserver.create_node(node_name)
    yield apiserver.admin
    apiserver.admin.delete(f"/api/v1/nodes/{node_name}")
    assert apiserver.admin.get(JOBS)["items"] == []


def ended_as(admin, *conditions, **status):
    def created():
        for job in admin.get(JOBS)["items"]:
            return job["metadata"]["name"]
        raise NotYet("there is none")

    with ThreadPoolExecutor() as pool:
        checked = pool.submit(in_place_of_kubeadms, admin, "pause:3.10", ["Swap"], 60)
        name = poll(created, "the Job", Deadline(60), 0.05)
        status |= {"startTime": NOW, "conditions": [{"type": kind, "status": "True"} for kind in conditions]}
        admin.merge_patch(f"{JOBS}/{name}/status", {"status": status})
    return checked.result()


def test_kubeadm_is_spared_its_job_once_ours_has_completed(admin):
    assert ended_as(admin, "SuccessCriteriaMet", "Complete", completionTime=NOW) == ["Swap", "CreateJob"]


def test_a_job_that_fails_stops_the_upgrade(admin):
    with pytest.raises(KubeError, match=r"was not upgraded\. It failed"):
        ended_as(admin, "FailureTarget", "Failed")


def test_a_cluster_that_runs_nothing_is_not_upgraded(admin):
    with pytest.raises(KubeError, match=r"kube_control_plane_timeout.*kube-controller-manager has made none"):
        in_place_of_kubeadms(admin, "pause:3.10", [], 1)


@pytest.mark.parametrize("ignored", [["all"], ["Swap", "createjob"]])
def test_an_operator_who_ignores_the_check_gets_no_job(admin, ignored):
    assert in_place_of_kubeadms(admin, "pause:3.10", ignored, 1) == ignored
