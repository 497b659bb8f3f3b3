"""Puts a cluster's admin credential into a kubeconfig on the controller, beside whatever else that holds."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

from ..module_utils import text as saved
from ..module_utils.clients import kubeconfig
from ..module_utils.errors import KubeError
from ..module_utils.system.changes import Changes
from ..module_utils.system.files import make_directory, replacing, write_text
from ..module_utils.system.state import digest
from . import certificates
from .documents import verbatim

_MARGIN = timedelta(days=30)
_VARIABLE = "kube_admin_kubeconfig_path"
_KINDS = ("cluster", "user", "context")
# What a user may have added to an entry of ours, and what works with any credential.
_THEIRS = ("namespace", "extensions", "proxy-url", "tls-server-name", "disable-compression")
_KUBEADMS_CONTEXT, _OUR_CONTEXT = r"kubernetes-admin@.+", r"admin@.+-[0-9a-f]{10}"

Document = dict[str, Any]


@dataclass(frozen=True)
class Stored:
    """A kubeconfig on the controller. One that does not exist is empty."""

    path: str
    content: bytes
    document: Document

    @classmethod
    def read(cls, path: str, variable: str) -> Stored:
        content = b""
        try:
            if os.path.exists(path):
                if not os.path.isfile(path):
                    raise KubeError("It is not a regular file.")
                content = saved.content(path)
            return cls(path, content, _checked(verbatim.load(content)))
        except (KubeError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            raise KubeError(
                f"{variable}: cannot add to {path}. {cause[0].upper()}{cause[1:]} "
                "Correct the file, or give another path."
            ) from None

    def context(self, name: str) -> kubeconfig.Kubeconfig | None:
        with contextlib.suppress(KubeError):
            return kubeconfig.of_context(self.document, name, os.path.dirname(self.path))
        return None


def _checked(document: Any) -> Document:
    if document is None:
        return {"apiVersion": "v1", "kind": "Config"}
    is_kubeconfig = isinstance(document, dict) and (
        document["kind"] == "Config" if "kind" in document else not document or {"clusters", "users"} & set(document)
    )
    if not is_kubeconfig:
        raise KubeError("It is not a kubeconfig.")
    for kind in _KINDS:
        if not all(isinstance(entry, dict) for entry in kubeconfig.section(document, kind).values()):
            raise KubeError(f"One of its {kind}s is not a mapping.")
    return dict(document)


def problems(path: str | None, variable: str = _VARIABLE) -> Iterator[str]:
    """What would make `store` fail, once the cluster has been made."""
    if path is None:
        return
    try:
        Stored.read(path, variable)
    except KubeError as error:
        yield str(error)
    directory = os.path.dirname(os.path.realpath(path))
    while not os.path.exists(directory):
        directory = os.path.dirname(directory)
    if not (os.path.isdir(directory) and os.access(directory, os.W_OK | os.X_OK)):
        yield (
            f"{variable}: cannot write {path}, as {directory} is not a directory that this user "
            "may write to. Give another path."
        )


def is_ours(context: str) -> bool:
    return bool(re.fullmatch(_OUR_CONTEXT, context))


def store(path: str, text: str | None, changes: Changes, former: str | None = None) -> None:
    """`text` is None in check mode before the cluster exists. No version is ever shown in a diff."""
    description = f"put the admin credential into {path}"
    if text is None:
        changes.do(description, lambda: None, path)
        return
    update(path, _VARIABLE, description, lambda stored: _with_credential(stored, text, changes, former), changes)


def update(
    path: str, variable: str, description: str, revise: Callable[[Stored], Document | None], changes: Changes
) -> None:
    """`revise` returns what the file is to hold, or None if it may stay as it is."""
    with contextlib.nullcontext() if changes.check_mode else _locked(path):
        stored = Stored.read(path, variable)
        document = revise(stored)
        if document is None:
            if stat.S_IMODE(os.stat(path).st_mode) != 0o600:
                changes.do(f"set the mode of {path} to 0600", lambda: os.chmod(path, 0o600), path)
            return
        before = stored.content
        after = verbatim.dump(document, like=before)
        if after.count("#") < before.count(b"#"):
            copy = f"{path}.{digest(before.hex())[:8]}.bak"
            changes.warn(f"{path} loses its comments, as it would with kubectl. {copy} has the file as it was.")
            changes.do(f"keep the earlier {path} as {copy}", lambda: _copy(stored, copy), copy)
        changes.do(description, lambda: write_text(path, after, 0o600), path)


def _copy(stored: Stored, path: str) -> None:
    with replacing(path, 0o600) as stream:
        stream.write(stored.content)


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Runs for two clusters may share the file."""
    directory = os.path.dirname(os.path.realpath(path))
    make_directory(directory, 0o700)
    handle = os.open(directory, os.O_RDONLY)
    try:
        # Some network file systems cannot lock a directory.
        with contextlib.suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _with_credential(stored: Stored, text: str, changes: Changes, former: str | None) -> Document | None:
    """Return None if the file has a credential for this cluster that is as good."""
    source = verbatim.load(text)
    offered = kubeconfig.of_context(source, source["current-context"], "/")
    link = kubeconfig.section(source, "context")[source["current-context"]]
    # Most clusters are named kubernetes, and two sites may use one address.
    cluster = f"{link['cluster']}-{digest([offered.server, _pins(offered)])[:10]}"
    names = {"cluster": cluster, "user": f"admin@{cluster}", "context": f"admin@{cluster}"}
    # A copy of this cluster's admin.conf, as kubeadm names its entries, is renewed where it stands.
    copied = stored.context(source["current-context"])
    if copied and _identity(copied) == _identity(offered):
        own = kubeconfig.section(stored.document, "context")[source["current-context"]]
        names = {"cluster": own["cluster"], "user": own["user"], "context": source["current-context"]}
    present = stored.context(names["context"])
    if present and _identity(present) == _identity(offered) and _is_as_good(present, offered):
        return None

    bodies = {kind: kubeconfig.section(source, kind)[link[kind]] for kind in ("cluster", "user")}
    replaces = _is_superseded(stored, stored.document.get("current-context"), offered, former)
    return with_context(stored, names, bodies, changes, replaces)


def with_context(
    stored: Stored, names: dict[str, str], bodies: dict[str, Document], changes: Changes, replaces_current: bool = False
) -> Document:
    """`bodies` has a cluster and a user. `names` has theirs, and that of the context which joins them."""
    document, contexts = dict(stored.document), kubeconfig.section(stored.document, "context")
    for kind, body in {**bodies, "context": {kind: names[kind] for kind in ("cluster", "user")}}.items():
        document[f"{kind}s"] = _with_entry(document.get(f"{kind}s") or [], kind, names[kind], body)
    current = document.get("current-context")
    # With no current context, a file of several is one that the user means to choose from each time.
    if not (current or contexts.keys() - {names["context"]}) or replaces_current:
        document["current-context"] = names["context"]
    elif current != names["context"] and names["context"] not in contexts:
        changes.warn(
            f"{stored.path} keeps its current context. For this cluster, run "
            f"`kubectl config use-context {names['context']}`."
        )
    return document


def _with_entry(entries: list[Document], kind: str, name: str, body: Document) -> list[Document]:
    def renewed(entry: Document) -> Document:
        return {**entry, kind: body | {key: value for key, value in (entry.get(kind) or {}).items() if key in _THEIRS}}

    if not any(entry.get("name") == name for entry in entries):
        return [*entries, {"name": name, kind: body}]
    return [renewed(entry) if entry.get("name") == name else entry for entry in entries]


def _is_superseded(stored: Stored, current: object, offered: kubeconfig.Kubeconfig, former: str | None) -> bool:
    """Tell whether a run made the current context, for a cluster that this one has replaced at the same address.

    The same goes for this cluster's context at its `former` address.
    """
    if not (isinstance(current, str) and (is_ours(current) or re.fullmatch(_KUBEADMS_CONTEXT, current))):
        return False
    earlier = stored.context(current)
    if not earlier:
        return False
    is_same = bool(set(_pins(earlier)) & set(_pins(offered)))
    return not is_same if earlier.server == offered.server else is_same and earlier.server == former


def _pins(config: kubeconfig.Kubeconfig) -> list[str]:
    return sorted(certificates.pins(config.ca_pem))


def _identity(config: kubeconfig.Kubeconfig) -> object:
    """Each control plane has its own admin certificate, and any that lasts is as good as another."""
    users = list(map(certificates.common_name, certificates.load(config.client_certificate_pem)))
    return config.server, _pins(config), users[:1]


def _is_as_good(present: kubeconfig.Kubeconfig, offered: kubeconfig.Kubeconfig) -> bool:
    chains = (present.client_certificate_pem, offered.client_certificate_pem)
    present_end, offered_end = (certificates.end(certificates.first(pem)) for pem in chains)
    return present_end >= min(offered_end, datetime.now(timezone.utc) + _MARGIN)
