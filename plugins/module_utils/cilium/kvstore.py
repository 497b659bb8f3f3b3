"""The step of the cilium_kvstore_node module: joins if asked to, then publishes the node."""

from __future__ import annotations

import json
import math
import os
from typing import Any

from .. import names
from ..clients.client import Json
from ..clients.etcd import Entry, Store, Unconfirmed
from ..errors import KubeError
from ..findings import Findings
from ..options import each
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system.changes import Changes
from ..unknown import UNKNOWN
from . import cidrs, datapath, etcd_options, local, record, writes

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **local.OPTIONS,
    **datapath.OPTIONS,
    "endpoints": {"type": "list", "elements": "str", "required": True},
    "ca_file": {"type": "path", "required": True},
    "cert_file": {"type": "path"},
    "key_file": {"type": "path", "no_log": False},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "tls_server_name": {"type": "str"},
    "cluster_name": {"type": "str", "default": "default"},
    "cluster_id": {"type": "int"},
    "labels": {"type": "dict"},
    "timeout": {"type": "float", "default": 900},
    "interval": {"type": "float", "default": 1},
    "join": {"type": "bool", "default": False},
    "join_timeout": {"type": "float", "default": 90},
    "join_tries": {"type": "int", "default": 50},
}

_NODES = "cilium/state/nodes/v1"
_REGISTER = "cilium/state/noderegister/v1"


def _membership(params: dict[str, Any], findings: Findings) -> record.Membership:
    labels = findings.check("labels", each, lambda pair: names.label(*pair), (params["labels"] or {}).items())
    return record.Membership(
        cluster=findings.check("cluster_name", record.cluster_name, params["cluster_name"]) or "",
        cluster_id=findings.check("cluster_id", local.at_most, params["cluster_id"], 511),
        labels=dict(labels or []),
    )


def _check_limits(params: dict[str, Any], findings: Findings) -> None:
    if not 0 <= params["timeout"] < math.inf:
        findings.problem("timeout", f"{params['timeout']:g} is not possible. Give seconds, or 0 to try once.")
    for option in ("interval", "join_timeout", "join_tries"):
        if not 0 < params[option] < math.inf:
            findings.problem(option, f"{params[option]:g} is not possible. Give a number above 0.")


class _Run:
    def __init__(self, params: dict[str, Any], changes: Changes) -> None:
        self._params, self._changes = params, changes
        findings = Findings()
        self._local = local.read(params, findings, changes.check_mode)
        self._datapath = datapath.read(params, findings)
        self._asked = _membership(params, findings)
        _check_limits(params, findings)
        urls = findings.check("endpoints", etcd_options.endpoints, params["endpoints"]) or []
        etcd_options.check_credentials(params, findings)
        given = [name for name in etcd_options.FILES if params[name]]
        # In check mode, an earlier task may be about to write the files.
        self._absent = [name for name in given if changes.check_mode and not os.path.exists(params[name])]
        self._store = Store([]) if self._absent else etcd_options.store(urls, params, findings)
        findings.stop_if_any("cilium_kvstore_node")
        self._register_key = f"{_REGISTER}/{self._local.name}"
        self._request = {"Name": self._local.name, "Source": "local"}

    def finish(self) -> dict[str, Any]:
        joins = self._params["join"]
        if self._absent:
            self._changes.warn(f"{', '.join(self._absent)}: no such file yet, so etcd was not asked.")
            if joins:
                writes.note(self._changes, self._register_key, None, self._request)
            return self._unknown(UNKNOWN if joins else self._asked.cluster)
        member = self._join() if joins else self._asked
        if member is None or UNKNOWN in self._local.pod_cidrs:
            return self._unknown(member.cluster if member else UNKNOWN)
        key, deadline = self._key(member.cluster), self._deadline("timeout")
        what = f"etcd to take {key}"
        return poll(lambda: self._publish(key, member, deadline), what, deadline, self._params["interval"])

    def _deadline(self, option: str) -> Deadline:
        return Deadline(0 if self._changes.check_mode else self._params[option])

    def _key(self, cluster: str) -> str:
        return f"{_NODES}/{cluster}/{self._local.name}"

    def _unknown(self, cluster: str) -> dict[str, Any]:
        writes.note(self._changes, self._key(cluster), None, UNKNOWN)
        return {"key": self._key(cluster), "node": {}, "local_config": self._datapath.config(None)}

    def _write(self, entry: Entry, before: object, after: Json, deadline: Deadline) -> None:
        try:
            if not self._changes.check_mode:
                self._store.swap(entry, json.dumps(after, separators=(",", ":")).encode(), deadline)
        except Unconfirmed:
            writes.note(self._changes, entry.key, before, after)
            raise
        writes.note(self._changes, entry.key, before, after)

    def _publish(self, key: str, member: record.Membership, deadline: Deadline) -> dict[str, Any]:
        entry = self._store.get(key, deadline)
        live, before = _read(entry)
        if live is None and before is not None and not self._local.authoritative:
            raise KubeError(f"{key} does not hold a Cilium node. {before} Set authoritative to replace it.")
        wanted = record.desired(live, self._local, member, self._datapath.families)
        if wanted != live:
            self._write(entry, before, wanted, deadline)
        old, new = self._datapath.allocation(live), self._datapath.allocation(wanted)
        for warning in cidrs.restart_warnings(self._local.name, old, new):
            self._changes.warn(warning)
        return {"key": key, "node": wanted, "local_config": self._datapath.config(wanted)}

    def _join(self) -> record.Membership | None:
        """Return what the cluster grants. In check mode that is None unless it has replied before."""
        tries = 1 if self._changes.check_mode else self._params["join_tries"]
        return writes.attempts(self._join_once, "join the cluster", tries, self._params["interval"])

    def _join_once(self) -> record.Membership | None:
        deadline, has_asked = self._deadline("join_timeout"), False

        def look() -> record.Membership | None:
            nonlocal has_asked
            entry = self._store.get(self._register_key, deadline)
            reply, before = _read(entry)
            if reply and reply.get("NodeIdentity"):
                return record.granted(reply, self._asked)
            # The responder acts on events, so each try writes the request anew.
            if not has_asked or entry.value is None:
                self._write(entry, before, self._request, deadline)
                has_asked = True
            if self._changes.check_mode:
                return None
            if reply is None and before is not None:
                raise NotYet(f"{entry.key} holds a reply that cannot be used. {before}")
            raise NotYet(
                f"{entry.key} has no NodeIdentity after {deadline.seconds:g} s. Only the clustermesh-apiserver "
                "of Cilium before 1.18 replies, and only if a CiliumExternalWorkload has the node's name."
            )

        try:
            return poll(look, "a reply", deadline, self._params["interval"])
        except WaitTimeout as timeout:
            raise NotYet(timeout.last) from None


def _read(entry: Entry) -> tuple[Json | None, object]:
    """Return a key's record if it is sound, and what to show of it: the record, or else its flaw."""
    if entry.value is None:
        return None, None
    try:
        found = record.parse(entry.value)
    except KubeError as error:
        return None, str(error)
    return found, found


def register(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Publish one node. `params` has every option of ARGUMENT_SPEC, with its defaults filled in."""
    return _Run(params, changes).finish()
