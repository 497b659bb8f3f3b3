"""What `diagnose` takes from the API: a few fields of some objects, and the Secrets, only to mask them."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from ..clients.client import Client, Json
from ..clients.kubeconfig import Credential
from ..cluster import describe
from ..errors import KubeError
from ..system.changes import Changes
from .host import Collected
from .logs import Excerpt

_MOST_OBJECTS, _PAGE = 5000, 250
_MOST_SECRETS, _MOST_SECRET_BYTES, _LARGEST_SECRET = 20_000, 2 << 20, 16 << 10
SECRETS = "the values of Secrets, to mask them"


@dataclass(frozen=True)
class Asked:
    kubeconfig: Credential
    limit: int


@dataclass(frozen=True)
class Answer:
    collected: Collected
    # Each entry's key and value.
    secrets: list[list[str]]


def collect(asked: Asked, changes: Changes) -> Answer:
    client, found = Client.from_kubeconfig(asked.kubeconfig), Collected()
    excerpts, secrets = {}, list[list[str]]()
    with found.attempting("readyz.txt"):
        excerpts["readyz.txt"] = Excerpt(client.text("/readyz?verbose").splitlines())
    for name, (path, selector, word) in _LISTS.items():
        with found.attempting(name):
            lines = list(islice(map(word, _items(client, path, selector, _PAGE)), _MOST_OBJECTS + 1))
            excerpts[name] = Excerpt(lines[:_MOST_OBJECTS], len(lines) > _MOST_OBJECTS)
    found.add(excerpts, asked.limit)
    with found.attempting(SECRETS):
        secrets.extend(_secrets(client))
    return Answer(found, secrets)


def _items(client: Client, path: str, selector: str, page: int) -> Iterator[Json]:
    pages = describe.pages(client, path, {"limit": page, "fieldSelector": selector})
    return (item for each in pages for item in each["items"])


def _secrets(client: Client) -> Iterator[list[str]]:
    """Keys and certificates stay where they are, since their shape gives them away."""
    left = _MOST_SECRET_BYTES
    for secret in _items(client, "/api/v1/secrets", "type!=helm.sh/release.v1", 50):
        for key, encoded in (secret.get("data") or {}).items():
            content = base64.b64decode(encoded or "")
            if len(content) <= _LARGEST_SECRET and not content.startswith(b"-----BEGIN"):
                if (left := left - max(len(content), _MOST_SECRET_BYTES // _MOST_SECRETS)) < 0:
                    raise KubeError(
                        f"Only the first {_MOST_SECRETS} values or {_MOST_SECRET_BYTES >> 20} MiB were read."
                    )
                text = content.decode(errors="replace")
                yield [key, encoded if "\ufffd" in text else text]


def _node(node: Json) -> str:
    facts, status = describe.summary(node), node.get("status", {})
    conditions = [f"{each['type']}={each['status']}({each.get('reason', '')})" for each in status.get("conditions", ())]
    taints = [f"{taint['key']}:{taint['effect']}" for taint in node["spec"].get("taints", ())]
    words = [node["metadata"]["name"], facts["version"], *facts["ips"], *facts["pod_cidrs"], *conditions, *taints]
    return " ".join(words)


def _pod(pod: Json) -> str:
    states = [
        f"{each['name']}={state}({detail.get('reason', '')}),restarts={each['restartCount']}"
        for each in pod["status"].get("containerStatuses", ())
        for state, detail in each["state"].items()
    ]
    return " ".join([describe.title(pod), pod["spec"].get("nodeName", "-"), pod["status"].get("phase", "-"), *states])


def _event(event: Json) -> str:
    """Its message may quote a workload's output."""
    about = "/".join(filter(None, map(event["involvedObject"].get, ("kind", "namespace", "name"))))
    moment = event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
    return f"{moment} {about} {event.get('reason', '-')} count={event.get('count', 1)}"


_LISTS: dict[str, tuple[str, str, Callable[[Json], str]]] = {
    "nodes.txt": ("/api/v1/nodes", "", _node),
    "pods-of-kube-system.txt": ("/api/v1/namespaces/kube-system/pods", "", _pod),
    "pods-not-running.txt": ("/api/v1/pods", "status.phase!=Running,status.phase!=Succeeded", _pod),
    "warnings.txt": ("/api/v1/events", "type=Warning", _event),
}
