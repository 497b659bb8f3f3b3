"""The kubelet will not start if a resource manager's checkpoint is of another policy."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from .. import paths
from ..clients import cri
from ..errors import KubeError
from ..poller import NotYet
from ..system.files import read_text


def outdated(policies: Mapping[str, str | None], assume_drained: bool, root_directory: str | None = None) -> list[str]:
    """Return the checkpoints to clear for `policies`, such as {"cpu": "static"}. Refuse while pods run."""
    found = {
        manager: path
        for manager, policy in policies.items()
        if _policy(path := f"{root_directory or paths.KUBELET_DIR}/{manager}_manager_state")
        not in (None, (policy or _inherited(manager)).lower())
    }
    if found and not assume_drained and (pods := _workloads()):
        raise KubeError(
            f"The {' and '.join(found)} manager policy changes, which needs a drained node, and these pods "
            f"run here: {', '.join(pods)}. Run `kubectl drain`, then run again. The kubelet is as it was."
        )
    return list(found.values())


def _inherited(manager: str) -> str:
    """The policy that kubeadm took from the cluster, else the kubelet's default."""
    match = re.search(rf"(?m)^{manager}ManagerPolicy: *\W?(\w+)", read_text(f"{paths.KUBELET_DIR}/config.yaml") or "")
    return match[1] if match else "none"


def _policy(path: str) -> str | None:
    try:
        return str(json.loads(read_text(path) or "")["policyName"]).lower()
    except (ValueError, KeyError):
        return None


def _workloads() -> list[str]:
    try:
        return cri.workloads()
    except NotYet as error:
        raise KubeError(f"A manager policy changes, and it is unknown whether pods run here: {error}.") from None
