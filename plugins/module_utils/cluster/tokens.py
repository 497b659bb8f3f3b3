"""Creates a short-lived bootstrap token, and moves its end."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import Any

from ..clients.client import Client
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..unknown import UNKNOWN
from ..x509 import certificates
from . import describe, trust

_SECRETS = "/api/v1/namespaces/kube-system/secrets"


def issue(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    changes.do(f"have a join token that lasts {params['ttl']} s", lambda: _put(params))
    if changes.check_mode:
        return {"ca_hashes": [UNKNOWN]}
    authority = trust.published_ca(Client.from_kubeconfig(params["kubeconfig"]))
    return {"ca_hashes": [certificate.pin for certificate in certificates(authority)]}


def _put(params: dict[str, Any]) -> None:
    client = Client.from_kubeconfig(params["kubeconfig"])
    token_id, secret = params["token"].split(".")
    expires = datetime.now(timezone.utc) + timedelta(seconds=params["ttl"])
    token = {
        "metadata": {"name": f"bootstrap-token-{token_id}"},
        "type": "bootstrap.kubernetes.io/token",
        "stringData": {
            "description": "Joins nodes for baremetal.kube",
            "token-id": token_id,
            "token-secret": secret,
            "expiration": f"{expires:%Y-%m-%dT%H:%M:%SZ}",
            "usage-bootstrap-authentication": "true",
            "usage-bootstrap-signing": "true",
            "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
        },
    }

    def stored() -> None:
        path = f"{_SECRETS}/bootstrap-token-{token_id}"
        if client.find(path):
            client.merge_patch(path, token)
        else:
            client.create(_SECRETS, token)

    # A control plane that has just joined can leave the endpoint silent for a moment.
    describe.with_retries(stored, params["timeout"])

    def signed() -> None:
        if not trust.has_signature(client, params["token"]):
            raise NotYet("cluster-info has no signature for it; is kube-controller-manager running?")

    poll(signed, "the cluster to accept the new join token", Deadline(params["timeout"]))
