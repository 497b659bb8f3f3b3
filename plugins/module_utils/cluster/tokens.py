"""Creates a short-lived bootstrap token, and moves its end."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from ..clients.client import Client
from ..clients.kubeconfig import Credential
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..unknown import UNKNOWN
from ..x509 import certificates
from . import describe, trust

_SECRETS = "/api/v1/namespaces/kube-system/secrets"


@dataclass(frozen=True)
class Token:
    kubeconfig: Credential
    token: str
    ttl: int
    timeout: int


def issue(asked: Token, changes: Changes) -> list[str]:
    """Return the hashes of the cluster's CA."""
    changes.secrets.append(asked.token)
    changes.do(f"have a join token that lasts {asked.ttl} s", lambda: _put(asked))
    if changes.check_mode:
        return [UNKNOWN]
    client = Client.from_kubeconfig(asked.kubeconfig)
    authority = trust.published_ca(client, describe.with_retries(lambda: trust.published(client), asked.timeout))
    return [certificate.pin for certificate in certificates(authority)]


def _put(asked: Token) -> None:
    client = Client.from_kubeconfig(asked.kubeconfig)
    token_id, secret = asked.token.split(".")
    expires = datetime.now(timezone.utc) + timedelta(seconds=asked.ttl)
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
    describe.with_retries(stored, asked.timeout)

    def signed() -> None:
        if not describe.with_retries(lambda: trust.has_signature(client, asked.token), asked.timeout):
            raise NotYet("cluster-info has no signature for it; is kube-controller-manager running?")

    poll(signed, "the cluster to accept the new join token", Deadline(asked.timeout))
