"""Takes a node out of the cluster's own records: etcd's members, and the Node."""

from __future__ import annotations

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from ..clients import grpc
from ..clients.channel import Failed
from ..clients.client import Client
from ..clients.etcd import Client as EtcdClient
from ..clients.etcd import Member, is_final
from ..clients.kubeconfig import Credential
from ..cluster import describe
from ..errors import KubeError
from ..kubeadm import etcd, quorum
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes


@dataclass(frozen=True)
class Leaving:
    node_name: str
    addresses: list[str]
    check_only: bool = False
    timeout: int = 60


def leave_etcd(asked: Leaving, changes: Changes) -> None:
    """Runs on a control plane that stays."""
    if not etcd.is_stacked():
        return
    name, local = asked.node_name, etcd.local()
    members = local.members()
    leaving = _members_of(name, asked.addresses, members)
    if not leaving and not asked.check_only:
        for member in members:
            if not member.name:
                changes.warn(f"etcd keeps {member}, which never started: that is no known address of {name}.")
    for member in leaving:
        found = quorum.survey(members)
        if not found.allows_removal(member):
            raise KubeError(f"etcd would be left without a quorum if {name} went, because {found.shortfall()}")
        if not asked.check_only:
            changes.do(f"remove {name} from etcd", partial(_remove, local, member, asked.timeout))
        members = [other for other in members if other != member]


def _members_of(name: str, addresses: Sequence[str], members: Sequence[Member]) -> list[Member]:
    """A member gets its name when it first starts. Until then only its peer URL says whose it is."""
    named = [member for member in members if member.name == name]
    if named and all(member.name for member in members):
        return named
    own = {spelling for address in addresses for spelling in _spellings(address)}
    at_host = [member for member in members if any(own & _spellings(_host(url)) for url in member.peer_urls)]
    found = named + [member for member in at_host if not member.name]
    if at_host and not found:
        raise KubeError(
            f"etcd has no member {name}, but its member {at_host[0]} has an address of that host: "
            f"{', '.join(at_host[0].peer_urls)}. If it is that host's, run `etcdctl member remove {at_host[0].id:x}`. "
            "If not, correct the host's address in the inventory."
        )
    return found


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _spellings(host: str) -> set[str]:
    """Return a name or an address, with the addresses that it stands for in their usual form."""
    host = host.strip("[]").lower()
    try:
        return {host, *(str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))}
    except (OSError, ValueError):
        return {host}


def _remove(local: EtcdClient, member: Member, timeout: float) -> None:
    def attempt() -> None:
        try:
            local.remove(member)
        except Failed as error:
            if is_final(error):
                raise
            # etcd refuses for a few seconds after any member has connected. A try without an answer may have worked.
            if error.code != grpc.NOT_FOUND:
                raise NotYet(str(error)) from None

    poll(attempt, f"etcd to remove {member}", Deadline(timeout), 1)


@dataclass(frozen=True)
class Deletion:
    kubeconfig: Credential
    node_name: str
    timeout: int


def delete_node(asked: Deletion, changes: Changes) -> None:
    client, name = Client.from_kubeconfig(asked.kubeconfig), asked.node_name
    if describe.with_retries(lambda: describe.node(client, name), asked.timeout):
        changes.do(f"delete the Node {name}", lambda: client.delete(f"/api/v1/nodes/{name}"))
