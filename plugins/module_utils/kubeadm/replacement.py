"""Spares the replacement of a control plane's pods two waits that serve nothing.

An API server that is told to stop closes its port, and then waits for its open watches until it is killed after 30 s.

The kubelet starts a new static pod only after it has asked its API server to delete the old one's mirror. While etcd is
the pod in question, that request hangs for half a minute, and the API server then takes as long to find etcd again.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from ..clients import cri
from ..errors import KubeError
from ..model.observed import Place
from ..poller import Deadline
from ..system.commands import attempt
from ..system.network import is_listening
from . import etcd, static_pods

# For the requests that an API server is still answering when it closes its port.
_LAST_REQUESTS = 5
_INTERVAL = 0.25
_TABLE = "inet baremetal_kube_replacement"
# The port leaves the set by itself, so a process that is killed leaves nothing shut.
_REFUSAL = """\
table {table}
delete table {table}
table {table} {{
  set ports {{ type inet_service; flags timeout; elements = {{ {port} timeout 3s }}; }}
  chain output {{
    type filter hook output priority filter;
    {family} daddr {address} tcp dport @ports reject with tcp reset
  }}
}}
"""


@contextlib.contextmanager
def hurried(place: Place) -> Iterator[None]:
    done = threading.Event()

    def watch(watcher: Callable[[Place, threading.Event], None]) -> None:
        # Without it, the replacement is only slower.
        with contextlib.suppress(KubeError):
            watcher(place, done)

    threads = [threading.Thread(target=watch, args=[each]) for each in (_end_lingering_server, _refuse_without_etcd)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def restart(part: str, place: Place, timeout: float) -> None:
    with hurried(place):
        ended = static_pods.end(part, place["name"])
    static_pods.await_restart(part, place, timeout, ended)


def _end_lingering_server(place: Place, done: threading.Event) -> None:
    containers = cri.running_containers(static_pods.running("kube-apiserver", place["name"]))
    closed = Deadline(_LAST_REQUESTS)
    while closed.remaining:
        if done.wait(_INTERVAL):
            return
        if is_listening(place["port"]):
            closed.renew()
    for container in containers:
        cri.stop_container(container, grace=0)


def _refuse_without_etcd(place: Place, done: threading.Event) -> None:
    """This host's clients of its API server then fail at once, and not when their requests time out."""
    port = urlsplit(etcd.local_url()).port or 0
    if not (etcd.is_stacked() and is_listening(port)):
        return
    family = "ip6" if ":" in place["address"] else "ip"
    rules = _REFUSAL.format(table=_TABLE, family=family, address=place["address"], port=place["port"])
    while not done.wait(_INTERVAL):
        if not is_listening(port):
            while not (is_listening(port) or done.is_set()):
                attempt(["nft", "--file", "-"], stdin=rules)
                done.wait(2 * _INTERVAL)
            attempt(["nft", "delete", "table", *_TABLE.split()])
