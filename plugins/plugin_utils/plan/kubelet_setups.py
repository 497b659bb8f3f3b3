"""Groups the nodes of an upgrade by what their kubelets will start with."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ...module_utils import paths
from ...module_utils.kubeadm import patch_files
from ...module_utils.kubeadm.enrolment import ISSUED
from ...module_utils.kubelet import envfile, facts
from ...module_utils.model.observed import Observed
from ...module_utils.rehearsal.kubelet import Setup
from ...module_utils.system.state import digest
from ..render import kubelet
from ..render.kubeadm import KUBELET_HEADER
from .summary import NodePlan

# Their values differ from node to node, and no version minds which they are.
_OWN_FLAGS = ("--address=", "--hostname-override=", "--node-ip=", "--node-labels=", "--provider-id=")
_OWN_FIELDS = ("address", "healthzBindAddress", "providerID")
# kubeadm takes these out of its own file when the kubelet loses them.
_KUBEADMS = ("container-runtime-endpoint", "pod-infra-container-image")


def distinct(nodes: Iterable[tuple[str, NodePlan, Observed]]) -> list[Setup]:
    """Each has the values of its first host."""
    found: dict[str, Setup] = {}
    for host, plan, observed in nodes:
        record, files = observed.enrolment["record"], observed.host["kubelet_files"]
        is_issued = bool(record and record["action"] == ISSUED)
        is_patched = bool(record and record.get("patches", {}).get(patch_files.KUBELET) not in (None, patch_files.NONE))
        flags = [*([] if is_issued else _others_flags(files)), *envfile.shown_flags(plan.envfile)]
        fields = plan.node_object.config
        setup = Setup(
            [], flags, files.get(paths.KUBELET_CONFIG, ""), not (is_issued or is_patched), _drop_ins(files, fields)
        )
        key = [
            [flag.partition("=")[0] if flag.startswith(_OWN_FLAGS) else flag for flag in flags],
            setup.gets_stored_config or setup.config,
            _drop_ins(files, {name: None if name in _OWN_FIELDS else value for name, value in fields.items()}),
        ]
        found.setdefault(digest(key), setup).hosts.append(host)
    return list(found.values())


def _others_flags(files: dict[str, str]) -> list[str]:
    given = facts.flags_in({path: text for path, text in files.items() if path != paths.KUBELET_ENV_FILE})
    return [
        f"--{name}={value}"
        for name, (value, path) in given.items()
        if not (name in _KUBEADMS and path.startswith(paths.KUBELET_DIR))
    ]


def _drop_ins(files: dict[str, str], fields: dict[str, object]) -> list[str]:
    found = {path: text for path, text in files.items() if path.startswith(paths.KUBELET_DROP_IN_DIR)}
    found[kubelet.DROP_IN] = json.dumps({**KUBELET_HEADER, **fields})
    return [found[path] for path in sorted(found, key=lambda path: path.split("/"))]
