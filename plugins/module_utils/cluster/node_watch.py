"""Follows one Node, so that a host asks no more often when a busy cluster keeps it waiting."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from ..clients.client import ApiError, Client, Json
from ..clients.document import Unsupported
from ..clients.kubeconfig import NotWritten
from ..errors import KubeError
from ..poller import Deadline, NotYet

_NODES = "/api/v1/nodes"
# A watch whose connection died in silence is noticed only when it should have ended.
_WATCH_SECONDS = 60
_HINTS = {
    401: "Access is denied: the kubeconfig's credentials have expired, or belong to another cluster.",
    403: "Access is denied: the user must be allowed to list and watch this Node, "
    "and a kubelet's credentials can read only the Node of their own name.",
}


class NodeWatch:
    """Outlasts dropped watches, outages and changes of the kubeconfig.

    `objection` says what is still wrong with an existing Node, or gives None for the Node that is awaited.
    Without `list_first`, a wait is one request: a watch from no version begins with the present state.
    """

    def __init__(
        self,
        kubeconfig: str,
        name: str,
        deadline: Deadline,
        objection: Callable[[Json], str | None] = lambda node: None,
        *,
        list_first: bool = False,
    ) -> None:
        self._kubeconfig = kubeconfig
        self._name = name
        self._deadline = deadline
        self._objection = objection
        self._query = {"fieldSelector": f"metadata.name={name}"}
        # Where the next watch starts. None calls for a list.
        self._version = None if list_first else ""
        self._state = ""

    def look(self, client: Client) -> Json | None:
        """List the Node; return it if it is as awaited."""
        listing = client.get(_NODES, self._query, self._deadline.allow(10))
        if listing.get("kind") != "NodeList":
            raise KubeError(f"{client.server} did not answer with a list of Nodes. Is it an API server?")
        self._version = listing["metadata"]["resourceVersion"]
        return self._see(next(iter(listing["items"] or []), None))

    def probe(self) -> Json:
        """Return the Node as awaited, or raise NotYet once the watch has ended or failed."""
        try:
            client = Client.from_kubeconfig(self._kubeconfig)
            can_watch = self._version is not None and self._deadline.remaining
            node = (None if can_watch else self.look(client)) or self._follow(client)
        except Unsupported:
            raise
        except KubeError as error:
            # After 410 the version is too old, and after an outage it may be of a history that is gone.
            self._version = None
            before = f" Before that: {self._state}" if self._state else ""
            raise NotYet(explain(error) + before) from None
        if not node:
            raise NotYet(self._state)
        return node

    def _follow(self, client: Client) -> Json | None:
        seconds = min(self._deadline.remaining, _WATCH_SECONDS)
        if not seconds:
            return None if self._state else self.look(client)
        with contextlib.closing(client.watch(_NODES, self._version or "", self._query, seconds)) as events:
            for event in events:
                node = event["object"]
                self._version = node.get("metadata", {}).get("resourceVersion")
                if event.get("type") != "BOOKMARK" and self._see(None if event.get("type") == "DELETED" else node):
                    return dict(node)
        # A watch from no version is silent about a Node that does not exist.
        return None if self._state else self._see(None)

    def _see(self, node: Json | None) -> Json | None:
        objection = (
            self._objection(node)
            if node
            else f"Node {self._name} does not exist. The kubelet has not registered yet, "
            "or has under another name; see `journalctl -u kubelet`."
        )
        self._state = objection or ""
        return None if objection else node


def explain(error: KubeError) -> str:
    if isinstance(error, NotWritten):
        return f"{error} The kubelet writes its own once it has joined."
    if isinstance(error, ApiError) and error.status in _HINTS:
        return f"{_HINTS[error.status]} {error}"
    return str(error)
