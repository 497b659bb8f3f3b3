"""Shows that the cluster runs a workload, in place of the check that `kubeadm upgrade apply` has for that.

kubeadm gives its Job 15 s, in which a node must pull the new version's pause image. Just after a drain, that pull
queues behind those of the evicted pods, and in an air gap no other node has the image yet. A new leader of the
scheduler alone takes as long. This Job has an image that the nodes already use, and the operator's time limit.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from ..clients.client import Client, Json
from ..cluster import describe
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll

_CHECK = "CreateJob"
JOBS = "/apis/batch/v1/namespaces/kube-system/jobs"
_NAMESPACE = "/api/v1/namespaces/kube-system"


def in_place_of_kubeadms(client: Client, image: str, ignored: Sequence[str], timeout: int) -> list[str]:
    """Run the Job, unless the operator ignores kubeadm's. Return the checks that kubeadm is to ignore."""
    if {_CHECK.lower(), "all"} & {name.lower() for name in ignored}:
        return list(ignored)
    try:
        _require_completion(client, image, timeout)
    except KubeError as error:
        raise KubeError(
            f"The cluster does not run a Job, so its control plane was not upgraded. {error}\n"
            f"To upgrade it all the same, add {_CHECK} to kube_kubeadm_ignore_preflight_errors."
        ) from None
    return [*ignored, _CHECK]


def _require_completion(client: Client, image: str, timeout: int) -> None:
    schedulable = {"fieldSelector": "spec.unschedulable=false", "limit": 1}
    if not describe.with_retries(lambda: client.get("/api/v1/nodes", schedulable), timeout)["items"]:
        return
    name = describe.with_retries(lambda: client.create(JOBS, _job(image, timeout)), timeout)["metadata"]["name"]

    def completed() -> None:
        try:
            conditions = client.get(f"{JOBS}/{name}")["status"].get("conditions", ())
            reached = {each["type"] for each in conditions if each["status"] == "True"}
            if "Complete" in reached:
                return
            state = _state(client, name)
        except KubeError as error:
            raise NotYet(str(error)) from None
        raise KubeError(f"It failed: {state}") if "Failed" in reached else NotYet(state)

    try:
        poll(completed, f"the Job kube-system/{name} (kube_control_plane_timeout)", Deadline(timeout), interval=0.5)
    finally:
        with contextlib.suppress(KubeError):
            client.delete(f"{JOBS}/{name}", {"propagationPolicy": "Background"})


def _job(image: str, timeout: int) -> Json:
    container = {
        "name": "pause",
        "image": image,
        "args": ["-v"],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "securityContext": {"runAsUser": 999, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "tolerations": [{"key": describe.CONTROL_PLANE_LABEL, "effect": "NoSchedule"}],
        "containers": [container],
    }
    # After a run that is killed, the cluster ends and deletes it.
    ends = {"activeDeadlineSeconds": timeout + 60, "ttlSecondsAfterFinished": 60}
    return {
        "metadata": {"generateName": "baremetal-kube-upgrade-"},
        "spec": {"backoffLimit": 2, **ends, "template": {"spec": pod}},
    }


def _state(client: Client, job: str) -> str:
    """Say what the Job's newest pod waits for, or why it ended."""
    pods = client.get(f"{_NAMESPACE}/pods", {"labelSelector": f"batch.kubernetes.io/job-name={job}"})["items"]
    if not pods:
        refusals = _warnings(client, job)
        return f"it has no pod: {refusals[-1] if refusals else 'kube-controller-manager has made none'}"
    pod = max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])
    warnings, node = _warnings(client, pod["metadata"]["name"]), pod["spec"].get("nodeName")
    if not node:
        return f"its pod has no node: {warnings[-1] if warnings else 'kube-scheduler has given it none'}"
    return ": ".join([f"its pod on {node} is {pod['status']['phase']}", *warnings[-1:]])


def _warnings(client: Client, name: str) -> list[str]:
    query = {"fieldSelector": f"involvedObject.name={name},type=Warning"}
    return [event.get("message", "") for event in client.get(f"{_NAMESPACE}/events", query)["items"]]
