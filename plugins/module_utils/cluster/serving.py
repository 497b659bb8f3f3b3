"""Approves the serving certificates that kubeadm's kubelets ask for, if they match the inventory."""

from __future__ import annotations

import base64
import contextlib
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..clients.client import Client, Json
from ..errors import KubeError
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system.changes import Changes
from ..x509 import SigningRequest
from . import csr_api

_SELECTOR = {"fieldSelector": f"spec.signerName={csr_api.SERVING_SIGNER}"}
_USAGES = {"digital signature", "key encipherment", "server auth"}


def _parsed(spec: Json) -> SigningRequest:
    return SigningRequest(base64.b64decode(spec["request"]).decode(errors="replace"))


def objection(spec: Json, name: str, allowed: Sequence[str]) -> str | None:
    """`allowed` has the node's names, as DNS:name and IP:address."""
    identity = f"system:node:{name}"
    try:
        request = _parsed(spec)
    except KubeError as error:
        return str(error)
    if spec.get("username") != identity or "system:nodes" not in spec.get("groups", []):
        return f"it was requested by {spec.get('username')}"
    if (request.common_names, request.organizations) != ([identity], ["system:nodes"]):
        return f"its subject is not {identity} of system:nodes"
    if not set(spec.get("usages", [])) <= _USAGES:
        return f"it asks for the usages {', '.join(spec['usages'])}"
    foreign = [item for item in request.alternative_names if item not in allowed]
    if foreign or not request.alternative_names:
        return f"it names {', '.join(foreign) or 'nothing'}, and the inventory has {', '.join(allowed)}"
    return None


def _nodes_of(request: Json) -> set[str]:
    """The nodes that a request is by or for."""
    users = [request["spec"].get("username", "")]
    with contextlib.suppress(KubeError):
        users += _parsed(request["spec"]).common_names
    return {user.removeprefix("system:node:") for user in users if user.startswith("system:node:")}


@dataclass(frozen=True)
class Allowed:
    """The names that a kubelet may ask the cluster to sign, and whether it is about to."""

    names: list[str]
    is_awaited: bool


def converge(client: Client | None, wanted: Mapping[str, Allowed], timeout: float, changes: Changes) -> None:
    awaited = {name for name, allowed in wanted.items() if allowed.is_awaited}
    left: dict[str, str] = {}

    def approve_pending() -> None:
        for request in client.get(csr_api.PATH, _SELECTOR)["items"] if client else []:
            if request.get("status", {}).get("conditions"):
                continue
            for name in sorted(_nodes_of(request) & wanted.keys()):
                if reason := objection(request["spec"], name, wanted[name].names):
                    left[request["metadata"]["name"]] = reason
                elif client:
                    awaited.discard(name)
                    approve = functools.partial(csr_api.approve, client, request)
                    changes.do(f"approve the serving certificate of {name}", approve, node=name)
        if awaited and not changes.check_mode:
            raise NotYet(f"no acceptable request from {', '.join(sorted(awaited))}")

    try:
        if wanted:
            poll(approve_pending, "the kubelets to ask for serving certificates", Deadline(timeout), interval=0.5)
    except WaitTimeout as error:
        # The check of each kubelet that follows fails the nodes that cannot serve.
        changes.warn(str(error))
    if changes.check_mode:
        for name in sorted(awaited):
            changes.do(f"approve the serving certificate of {name}", None, node=name)
    for request, reason in left.items():
        changes.warn(f"The serving certificate request {request} was left unapproved: {reason}.")
