"""Observes whether this host is a node, and of which cluster. A kubeconfig alone proves nothing."""

from __future__ import annotations

import contextlib
import os
from urllib.parse import urlsplit

from .. import paths
from ..clients import kubeconfig
from ..clients.client import ApiError, Client, Unreachable
from ..cluster import describe, metadata, node_readers, trust
from ..cni import conflist, route_status
from ..errors import KubeError
from ..host import running
from ..identity import credentials
from ..model.observed import Contact, Enrolment, JoinToken, Member, Record
from ..poller import Deadline, NotYet, poll
from ..redact import redact
from ..system import restore
from ..system.files import read_text
from ..system.machine import default_node_name, machine_id
from ..system.state import ENROLMENT, MOVED, REBUILD, State
from ..x509 import Certificate, certificates
from . import etcd, pki, static_pods

STARTED, DONE = "started", "done"
INIT, JOIN, JOIN_CONTROL_PLANE, ISSUED = "init", "join", "join-control-plane", "issued"

_TRACES = (
    paths.KUBELET_KUBECONFIG,
    paths.BOOTSTRAP_KUBECONFIG,
    paths.ADMIN_KUBECONFIG,
    f"{paths.MANIFEST_DIR}/kube-apiserver.yaml",
    f"{paths.MANIFEST_DIR}/etcd.yaml",
)
# A new token opens the API at once, but a new cluster takes a moment to sign for it.
_SIGNING_TIME = 20
_PROGRAMS = ("kubeadm", "containerd", "runc", "cni_plugins")
_ETCD_DATA = "/var/lib/etcd/member"


def recorded(state: State) -> Record | None:
    """Return the record of this host's enrolment. After a `kubeadm reset` by hand, it no longer counts."""
    record: Record | None = state.get(ENROLMENT)
    was_reset = (
        record and record["phase"] == DONE and record["action"] != ISSUED and not any(map(os.path.exists, _TRACES))
    )
    return None if was_reset else record


def of_host(state: State) -> Enrolment:
    """What the host's own files tell."""
    guard, mark = restore.manifest(), state.get(REBUILD)
    return {
        "record": recorded(state),
        "rebuild": mark,
        "machine_id": machine_id(),
        "hostname": default_node_name(),
        # It outlasts the record's validity, as in an interrupted reset.
        "last_host": (state.get(ENROLMENT) or mark or {}).get("host"),
        "lost_its_state": state.is_empty and os.path.exists(paths.KUBELET_UNIT_DROP_IN),
        "installed": {name: (state.get(f"artifact/{name}") or {}).get("version") for name in _PROGRAMS},
        "guard": {
            "owner": guard["owner"],
            "restored": guard.get("restored"),
            "maintenance": bool(guard.get("maintenance")),
        }
        if guard
        else None,
        "traces": [path for path in _TRACES if os.path.exists(path)],
        "etcd_data": os.path.exists(_ETCD_DATA),
        "ca_hashes": [certificate.pin for certificate in certificates(read_text(paths.CLUSTER_CA) or "")],
        "stored_configuration": read_text(paths.KUBEADM_CONFIG) or "",
    }


def observe(name: str, endpoint: str | None, join: JoinToken | None) -> Enrolment:
    state = State()
    found = of_host(state)
    record = found["record"]
    is_done = bool(record and record["phase"] == DONE)
    is_foreign = not record and os.path.exists(paths.KUBELET_KUBECONFIG)
    contact: Contact = {}
    member: Member = {}
    if is_done or is_foreign:
        contact, member = _as_member(), _of_member(record, state)
    elif endpoint and join:
        contact = _as_newcomer(name, endpoint, join)
    elif endpoint and not record:
        contact = {"endpoint_answers": _answers(endpoint)}
    return {**found, **contact, **member}


def _of_member(record: Record | None, state: State) -> Member:
    found: Member = {
        **running.observe(),
        **_pod_network(),
        "serving_names": _serving_names(),
        "certificates": pki.last_days(),
        "api_is_down": _is_api_down(),
        "was_moved": bool(state.get(MOVED)),
    }
    if os.path.exists(paths.ADMIN_KUBECONFIG):
        try:
            found["administered"] = describe.administered(kubeconfig.load(paths.ADMIN_KUBECONFIG))
        except KubeError as error:
            found["admin_error"] = redact(str(error))
    if etcd.is_stacked() and not found["api_is_down"]:
        with contextlib.suppress(KubeError):
            members = etcd.local().members()
            found["etcd_members"] = [text for each in members for text in (each.name, *map(_host, each.peer_urls))]
    if not state.get("artifact/kubelet"):
        found["running"] = running.describe()
    if record and record["action"] == ISSUED:
        found["credentials"] = credentials.observe()
    return found


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _as_member() -> Contact:
    found: Contact = {}
    try:
        config = kubeconfig.load(paths.KUBELET_KUBECONFIG)
        certificate = Certificate(config.client_certificate_pem)
        found["name"] = certificate.common_name.removeprefix("system:node:")
        if certificate.expired:
            return {**found, "expired": f"{certificate.not_after:%Y-%m-%d %H:%M} UTC"}
        return _look(config, found["name"])
    except KubeError as error:
        return {**found, "error": redact(str(error))}


def _pod_network() -> Member:
    status = route_status.load() or route_status.Status()
    stalled = [f"{route_status.SERVICE} does not follow the cluster: {status.error}"] if status.error else []
    return {
        "conflist_cidrs": conflist.subnets_in(paths.CNI_CONFLIST),
        "keeps_routes": os.path.exists(f"{paths.UNIT_DIR}/{route_status.SERVICE}.service"),
        "route_gaps": [*stalled, *status.gaps()],
    }


def _is_api_down() -> bool:
    """The endpoint may be served by another control plane, so this host's own API server is asked."""
    server = running.api_server()
    return bool(server and not static_pods.is_healthy("kube-apiserver", {**server, "name": ""}))


def _serving_names() -> list[str]:
    """The names in the serving certificate that a kubelet got from the cluster, while it lasts."""
    found = certificates(read_text(f"{paths.KUBELET_DIR}/pki/kubelet-server-current.pem") or "")
    return found[0].alternative_names if found and not found[0].expired else []


def _as_newcomer(name: str, endpoint: str, join: JoinToken) -> Contact:
    rejected = (
        f"kube_join_token: {endpoint} rejects the token with id {join.token[:6]}; it is wrong or has "
        "expired. Create one with `kubeadm token create`, or give kube_api_kubeconfig."
    )

    def signed() -> None:
        if not trust.has_signature(trust.anonymous(endpoint), join.token):
            raise NotYet("cluster-info is not signed with it; it may have been deleted just now")

    try:
        found = _look(trust.with_token(endpoint, join.token, join.ca_hashes), name)
        poll(signed, "the cluster to sign for kube_join_token", Deadline(_SIGNING_TIME), interval=0.5)
        return {**found, "token_works": True}
    except ApiError as error:
        return {"error": rejected if error.status == 401 else str(error), "endpoint_answers": True}
    except Unreachable as error:
        return {"error": f"kube_api_endpoint: {error}"}
    except KubeError as error:
        return {"error": str(error), "endpoint_answers": True}


def _look(config: kubeconfig.Kubeconfig, name: str) -> Contact:
    client = Client(config)
    node = describe.node(client, name)
    return {
        "cluster": describe.cluster(client, config.ca_pem),
        "name": name,
        "node": describe.summary(node) if node else None,
        "node_metadata": node and metadata.excerpt(node),
        "may_list_nodes": node_readers.may_list(client),
    }


def _answers(endpoint: str) -> bool:
    try:
        trust.anonymous(endpoint).get("/version", timeout=3)
    except ApiError as error:
        # A load balancer with no backend answers 5xx; an API server that wants a credential, 4xx.
        return error.status < 500
    except Unreachable:
        return False
    return True
