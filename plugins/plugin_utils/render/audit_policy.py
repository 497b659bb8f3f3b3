"""The API server's audit policy. Whoever wrote it, it logs no Secret's content and no token."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

Rule = dict[str, Any]

_READS = ["get", "list", "watch"]
_CONFIDENTIAL = {"": ("secrets", "serviceaccounts/token"), "authentication.k8s.io": ("tokenreviews",)}
_COMPONENTS = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]
# Who did what, and no bodies. Left out is what the cluster does all the time by itself.
DEFAULT = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "Metadata", "resources": [{"group": "", "resources": ["secrets"]}]},
        {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*", "/version"]},
        {"level": "None", "verbs": [*_READS, "update"], "resources": [{"group": "coordination.k8s.io"}]},
        {"level": "None", "verbs": _READS, "users": _COMPONENTS},
        {"level": "None", "verbs": _READS, "userGroups": ["system:nodes"]},
        {"level": "Metadata"},
    ],
}


def without_secrets(policy: dict[str, Any]) -> dict[str, Any]:
    """Before each rule that would log such a body comes its twin, which logs only the metadata of those requests."""
    rules = []
    for rule in policy["rules"]:
        if rule["level"].startswith("Request") and not rule.get("nonResourceURLs") and (found := list(_exposed(rule))):
            rules.append({**rule, "level": "Metadata", "resources": found})
        rules.append(rule)
    return {**policy, "rules": rules}


def _exposed(rule: Rule) -> Iterator[Rule]:
    for entry in rule.get("resources") or [{"group": "*"}]:
        for group, names in _CONFIDENTIAL.items():
            patterns = entry.get("resources") or ["*"]
            found = [name for name in names if any(_matches(str(pattern), name) for pattern in patterns)]
            if found and (entry.get("group") or "") in (group, "*"):
                yield {**entry, "group": group, "resources": found}


def _matches(pattern: str, name: str) -> bool:
    resource, _, part = name.partition("/")
    return pattern in ("*", name, f"{resource}/*", f"*/{part}")
