"""What a run may do when it sees only a part of the inventory, as each job of a sliced AWX template does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import KubeError
from ..settings.variables import Settings

_WHY_WHOLE = {
    "bootstrap": "a slice with a blank control plane would make a second cluster",
    "upgrade": "the control planes go first, and one at a time",
    "reset": "it checks that the rest of the cluster can do without the hosts",
    "restore": "every control plane must stop",
    "recover": "it compares all members of etcd",
    "rotate": "the control planes go one at a time",
    "maintain": "the control planes go one at a time",
    "bundle": "it collects what every host needs",
    "kubeadm": "a slice with a blank control plane would make a second cluster",
}


def evidence(settings: Settings, variables: Mapping[str, Any]) -> str | None:
    """Why this run counts as a slice, if it does.

    AWX passes a job no slice number. It runs the slices as a workflow that has the template's own name.
    """
    if settings.inventory_is_slice is not None:
        return "kube_inventory_is_slice is true" if settings.inventory_is_slice else None
    workflow = variables.get("awx_workflow_job_name")
    if workflow and workflow == variables.get("awx_job_template_name"):
        return "its workflow is named like its job template; if it is not sliced, set kube_inventory_is_slice to false"
    return None


def require_whole(name: str, sliced: str | None) -> None:
    """`name` is a playbook, or the role kubeadm when it is applied to a control plane."""
    if sliced and name in _WHY_WHOLE:
        raise KubeError(
            f"{name} needs the whole inventory, since {_WHY_WHOLE[name]}. This job is a slice ({sliced}). "
            "Run it unsliced; join, routes and audit can be sliced."
        )


def require_shared_batch(batch: str, sliced: str | None) -> None:
    """Slices roll out side by side. A share of each is that share of all, but their counts would add up."""
    if sliced and not batch.endswith("%"):
        raise KubeError(
            f"kube_rollout_batch: {batch} cannot hold across slices, which would each change that many live nodes at "
            f"once. Give a percentage, or run this change unsliced. This job is a slice ({sliced})."
        )
