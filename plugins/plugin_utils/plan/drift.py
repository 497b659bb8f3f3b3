"""Reads a node's inspection: what would change, whether that needs a drain, and which settings cause it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils import paths
from ...module_utils.clients.client import Json
from ...module_utils.cluster import metadata
from ...module_utils.errors import KubeError
from ...module_utils.system import environment
from ..documents import toml_text, yaml_text
from ..documents.values import same
from ..render.kubeadm_documents import KubeadmDocuments
from . import containerd
from .resolve import Resolved

Steps = Mapping[str, Mapping[str, Any]]

Edits = Mapping[str, Sequence[str]]

# On a node with no pods on its bridge, these come after the rollout.
NETWORK_STEPS = ("network", "conflist")


def _settings_in(path: str, text: str) -> Any:
    if path == paths.KUBELET_ENV_FILE:
        words = environment.split(environment.variables(text).get(paths.KUBELET_ENV_VARIABLE, ""))
        return dict(word.partition("=")[::2] for word in words)
    if path == paths.CONTAINERD_CONFIG:
        return toml_text.load(text)
    if path.startswith(paths.KUBELET_DROP_IN_DIR):
        return {key: value for key, value in (yaml_text.load(text) or {}).items() if key not in ("apiVersion", "kind")}
    raise KubeError(path)


def _changed_keys(before: Any, after: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(before or {}, dict) and isinstance(after or {}, dict) and (before or after):
        before, after = before or {}, after or {}
        for key in sorted({*before, *after}):
            yield from _changed_keys(before.get(key), after.get(key), f"{prefix}.{key}" if prefix else key)
    elif not same(before, after):
        yield prefix


def causes(steps: Steps, edits: Edits) -> list[str]:
    """Name the settings that differ, and for other changes the file or the action."""
    found: list[str] = []
    for step in steps.values():
        named = []
        for path in (path for path in step["paths"] if path in edits or not step["actions"]):
            keys = []
            with contextlib.suppress(KubeError, AttributeError, KeyError):
                before, after = (_settings_in(path, text) for text in edits[path])
                keys = list(_changed_keys(before, after))
            named += [key.rpartition("io.containerd.")[2] for key in keys] or [path]
        consequences = ("its files changed", "its binary changed", "since it was last verified")
        found += named + [action for action in step["actions"] if not (found + named and action.endswith(consequences))]
    return list(dict.fromkeys(found))


def relabelling(node: Resolved, summary: Mapping[str, Any]) -> tuple[bool, list[Json]]:
    """Return whether the Node's labels or taints change, and the new taints that would remove its pods."""
    live = node.enrolment.get("node_metadata")
    if not live:
        return False, []
    plan = metadata.plan(live, summary["labels"], summary["taints"], as_kubelet=not node.cluster.has_admin)
    present = list(map(_essence, live["spec"]["taints"]))
    wanted = plan.patch.get("spec", {}).get("taints", [])
    return plan.before != plan.after, [t for t in wanted if t["effect"] == "NoExecute" and _essence(t) not in present]


def _essence(taint: Json) -> tuple[str, ...]:
    return taint["key"], taint.get("value", ""), taint["effect"]


def drain_reason(node: Resolved, steps: Steps, stream: KubeadmDocuments) -> str | None:
    """Running pods survive most restarts. They do not survive these."""
    installed, wanted = node.installed_version, node.spec.version
    if installed and installed.series != wanted.series:
        return f"the kubelet goes from {installed} to {wanted}"
    cleared = [path for path in steps.get("kubelet", {}).get("paths", []) if path.endswith("_manager_state")]
    if cleared:
        return f"the policy in {', '.join(map(os.path.basename, cleared))} changes"
    return containerd.drain_reason(node, stream)
