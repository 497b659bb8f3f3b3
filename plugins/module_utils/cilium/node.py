"""The step of the cilium_node module: reads, decides and writes, again after each conflict."""

from __future__ import annotations

import os
from typing import Any

from ..clients.client import ApiError, Client, Json, Unreachable, Untrusted
from ..clients.kubeconfig import NotWritten
from ..errors import KubeError
from ..findings import Findings
from ..poller import NotYet
from ..system.changes import Changes
from ..unknown import UNKNOWN
from . import addresses, cidrs, cloud, crd, local, metadata, netconf, resource, writes

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **local.OPTIONS,
    "kubeconfig": {"type": "path", "default": "/etc/kubernetes/kubelet.conf"},
    "auto_create": {"type": "bool", "default": True},
    "on_missing_crd": {"type": "str", "default": "fail", "choices": ["fail", "warn"]},
    "netconf": {"type": "dict"},
    "netconf_path": {"type": "path"},
    "cloud_facts": {"type": "dict", "options": {name: {"type": "str"} for name in cloud.FACT_OPTIONS}},
    "metadata_url": {"type": "str"},
}

ATTEMPTS = 10
_INTERVAL = 0.1
_COLLECTION = f"{crd.GROUP}/ciliumnodes"
_WRITE = {"fieldValidation": "Strict", "fieldManager": "baremetal.kube"}
_HINTS = {
    401: "The kubeconfig's credentials have expired, or belong to another cluster.",
    403: "Access is denied: the user needs get on nodes, and get, create and update on "
    "ciliumnodes.cilium.io. A kubelet's own credentials do not have that.",
}


def _explain(error: KubeError) -> str:
    status = error.status if isinstance(error, ApiError) else 0
    hint = "The API server failed; see its log." if status >= 500 else _HINTS.get(status, "")
    return f"{hint} {error}".strip()


def _shown(cilium_node: Json | None) -> Json | None:
    """Return the part of an object that the module manages."""
    if cilium_node is None:
        return None
    keys = ("name", "labels", "annotations", "ownerReferences")
    kept = {key: value for key, value in cilium_node["metadata"].items() if key in keys}
    return {"metadata": kept, "spec": cilium_node.get("spec", {})}


def _result(cilium_node: Json | None, crd_installed: bool = True) -> dict[str, Any]:
    return {
        "crd_installed": crd_installed,
        "cilium_node": _shown(cilium_node) or {},
        "pod_cidrs": resource.pod_cidrs(cilium_node),
        "wireguard_public_key": addresses.annotation(cilium_node or {}, "wg-pub-key"),
    }


class _Run:
    def __init__(self, params: dict[str, Any], changes: Changes) -> None:
        self._params, self._changes = params, changes
        findings = Findings()
        self._local = local.read(params, findings, changes.check_mode)
        self._facts, self._metadata_url = cloud.read(params, findings)
        self._overrides = self._read_overrides(findings)
        findings.stop_if_any("cilium_node")
        self._title = f"CiliumNode {self._local.name}"
        if self._local.pod_cidrs and self._local.mode in local.OPERATOR_MODES:
            changes.warn(f"pod_cidrs is ignored: in ipam_mode {self._local.mode} the operator assigns them.")

    def _read_overrides(self, findings: Findings) -> dict[str, Json]:
        option, document, path = "netconf", self._params["netconf"], self._params["netconf_path"]
        if path and document:
            findings.problem("netconf_path", f"{path} is given beside netconf. Keep one.")
        elif path and self._changes.check_mode and not os.path.exists(path):
            self._changes.warn(f"netconf_path: {path} does not exist yet, so the plan lacks its overrides.")
        elif path:
            option, document = "netconf_path", findings.check("netconf_path", netconf.load, path)
        found, ignored = netconf.overrides(document or {}, self._local.mode, option, findings)
        if ignored:
            self._changes.warn(f"{option}: the module does not apply {', '.join(ignored)}.")
        return found

    def finish(self) -> dict[str, Any]:
        try:
            client = Client.from_kubeconfig(self._params["kubeconfig"])
        except NotWritten:
            if not self._changes.check_mode:
                raise
            # There is no cluster yet. A new one lacks the CRD, unless the user counts on a task that adds it.
            if self._params["on_missing_crd"] == "warn":
                return self._without_crd()
            return self._store(None, None, self._future_node(), {}) if self._params["auto_create"] else _result(None)
        return writes.attempts(lambda: self._attempt(client), f"reconcile {self._title}", ATTEMPTS, _INTERVAL)

    def _attempt(self, client: Client) -> dict[str, Any]:
        try:
            schema = crd.spec_schema(client)
            live = None if schema is None else client.find(f"{_COLLECTION}/{self._local.name}")
        except (ApiError, Unreachable) as error:
            is_final = error.status < 500 if isinstance(error, ApiError) else isinstance(error, Untrusted)
            kind = KubeError if is_final else NotYet
            raise kind(f"Cannot read {self._title}. {_explain(error)}") from None
        if schema is None:
            return self._without_crd()
        if not self._params["auto_create"]:
            return _result(live)
        return self._store(client, live, self._node(client), schema)

    def _without_crd(self) -> dict[str, Any]:
        text = (
            "The cluster has no CRD ciliumnodes.cilium.io: Cilium's Helm chart is not installed yet, or its "
            f"operator has not started. {self._title} was not written. Install the chart, then run again."
        )
        if self._params["on_missing_crd"] == "fail":
            raise KubeError(text)
        self._changes.warn(text)
        return _result(None, crd_installed=False)

    def _node(self, client: Client) -> Json:
        name = self._local.name
        try:
            node = client.find(f"/api/v1/nodes/{name}")
        except (ApiError, Unreachable) as error:
            raise NotYet(f"Cannot read Node {name}. {_explain(error)}") from None
        if node is None:
            text = f"Node {name} does not exist, so it cannot own a CiliumNode. Join it first, or correct node_name."
            if not self._changes.check_mode:
                raise KubeError(text)
            self._changes.warn(f"{text} A real run fails unless an earlier task joins it.")
            return self._future_node()
        if not node.get("metadata", {}).get("uid"):
            raise KubeError(f"{client.server} sent Node {name} without a uid. Is it an API server?")
        return node

    def _future_node(self) -> Json:
        spec = {"providerID": UNKNOWN, "podCIDRs": [UNKNOWN]}
        return {"metadata": {"name": self._local.name, "uid": UNKNOWN}, "spec": spec}

    def _instance_facts(self, node: Json) -> dict[str, str]:
        if self._metadata_url:
            facts = metadata.completed(self._facts, self._metadata_url, self._local.mode, self._changes.secrets)
            if "instance-id" not in self._facts:
                cloud.require_same_instance(node, facts["instance-id"])
            self._facts, self._metadata_url = facts, ""
        return self._facts

    def _store(self, client: Client | None, live: Json | None, node: Json, schema: Json) -> dict[str, Any]:
        wanted = resource.desired(live, node, self._local, self._instance_facts(node), self._overrides)
        dropped = crd.prune(wanted["spec"], (live or {}).get("spec", {}), schema)
        if wanted != live:
            if client and not self._changes.check_mode:
                self._write(client, live, wanted)
            writes.note(self._changes, self._title, _shown(live), _shown(wanted))
        if dropped:
            self._changes.warn(f"This cluster's Cilium does not know {', '.join(dropped)}, so that is left out.")
        before, after = resource.pod_cidrs(live), resource.pod_cidrs(wanted)
        for warning in [] if UNKNOWN in after else cidrs.restart_warnings(self._local.name, before, after):
            self._changes.warn(warning)
        return _result(wanted)

    def _write(self, client: Client, live: Json | None, wanted: Json) -> None:
        try:
            if live is None:
                client.create(_COLLECTION, wanted, _WRITE)
            else:
                client.replace(f"{_COLLECTION}/{self._local.name}", wanted, _WRITE)
        except ApiError as error:
            if error.status == 409:
                raise NotYet(f"Another client wrote it first. {error}") from None
            raise KubeError(f"Cannot write {self._title}. {_explain(error)}") from None
        except Unreachable as error:
            writes.note(self._changes, self._title, _shown(live), _shown(wanted))
            raise KubeError(f"{self._title} may or may not be written. Run again. {error}") from None


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Reconcile one CiliumNode. `params` has every option of ARGUMENT_SPEC, with its defaults filled in."""
    return _Run(params, changes).finish()
