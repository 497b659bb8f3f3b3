"""Reads the variables for the control plane's files and protections."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubeadm.manifests import COMPONENTS
from ...module_utils.text import MAX_BYTES
from ..documents import yaml_text
from ..documents.values import as_json, lookup
from . import parsers, sources

NONE, DEFAULT = "none", "default"
_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_RULE_FIELDS = (
    *("level", "users", "userGroups", "verbs", "resources", "namespaces", "nonResourceURLs"),
    *("omitStages", "omitManagedFields"),
)
# The collection, kubeadm or the kubelet writes or runs what lies there.
_TAKEN = re.compile(
    rf"({paths.API_DIR}|{paths.MANIFEST_DIR}|{paths.STATE_DIR}|{paths.CONFIG_DIR}|{paths.KUBELET_DIR}|{paths.ETCD_DIR})(/.*)?"
    rf"|{paths.KUBERNETES_DIR}/((super-)?admin|kubelet|scheduler|controller-manager)\.conf"
)
# What kubeadm puts in its certificates' directory.
KUBEADMS_CERTIFICATES = re.compile(
    r"(ca|sa|apiserver(-kubelet-client|-etcd-client)?|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))"
    r"\.(crt|key|pub)"
)


def _is_off(value: Any) -> bool:
    return str(value).strip().lower() in (NONE, "false", "no", "off")


def encryption(value: Any) -> str:
    return NONE if _is_off(value) else parsers.choice("secretbox", NONE)(value)


def _place(value: Any) -> str:
    path = "/" + posixpath.normpath(parsers.matching(r"/[^,:]*[^,:/]", "an absolute path of a file")(value)).lstrip("/")
    if _TAKEN.fullmatch(path) or KUBEADMS_CERTIFICATES.fullmatch(posixpath.relpath(path, paths.PKI_DIR)):
        raise KubeError(f"{path} is the collection's or kubeadm's to write. Choose another place.")
    return path


def _mode(value: Any) -> int:
    # To YAML, 0644 is 420, and 644 is no mode that anyone means.
    if isinstance(value, int) and not isinstance(value, bool) and value in (0o400, 0o440, 0o600, 0o640, 0o644):
        return value
    if isinstance(value, str) and re.fullmatch(r"0?[0-7]{3}", value.strip()):
        return int(value, 8)
    raise KubeError(f'{parsers.shown(value)} is not a mode. Give one in quotes, such as "0600".')


def _content(value: Any) -> str:
    if isinstance(value, (dict, list)):
        return yaml_text.dump_all([as_json(value)])
    if not isinstance(value, str):
        raise KubeError("The value is neither text nor a mapping. Put it in quotes.")
    if len(value.encode(errors="replace")) > MAX_BYTES:
        raise KubeError(f"It is larger than {MAX_BYTES >> 20} MiB.")
    return value


_file_fields = parsers.record(content=_content, src=parsers.controller_path, mode=_mode)


def _file(value: Any) -> dict[str, Any]:
    found = _file_fields(value)
    if ("content" in found) == ("src" in found):
        raise KubeError("Give either content, or src, which is a file on the controller.")
    return {"mode": 0o600, **found}


files = parsers.mapping_of(_place, _file)


def _pod_patches(value: Any) -> list[Any]:
    """A mapping is a strategic merge patch, and a list of operations is a JSON patch."""

    def is_operations(patch: Any) -> bool:
        return isinstance(patch, list) and all(isinstance(item, dict) and "op" in item for item in patch)

    found = as_json(parsers.structure(value))
    patches = [as_json(parsers.structure(patch)) for patch in found] if isinstance(found, list) else [found]
    patches = [patches] if patches and is_operations(patches) else patches
    if not all(
        is_operations(patch) or (isinstance(patch, dict) and patch.keys() & {"spec", "metadata"}) for patch in patches
    ):
        raise KubeError("A patch is a mapping with spec or metadata, or a list of operations with op and path.")
    return patches


static_pod_patches = parsers.mapping_of(parsers.choice(*COMPONENTS), _pod_patches)


def _of_kind(value: Any, kind: str, key: str) -> dict[str, Any]:
    """A list alone stands for the document's `key`."""
    found = sources.document(value)
    found = {key: found} if isinstance(found, list) else found
    if not isinstance(found, dict) or found.get("kind", kind) != kind:
        other = f"Its kind is {parsers.shown(found['kind'])}. " if isinstance(found, dict) else ""
        raise KubeError(
            f"{other}Give a document of the kind {kind}, its text, or the path of its file on the controller."
        )
    return {**found, "kind": kind}


def audit_policy(value: Any) -> dict[str, Any] | str:
    if _is_off(value):
        return NONE
    if str(value).strip().lower() in (DEFAULT, "true", "yes", "on"):
        return DEFAULT
    policy = {"apiVersion": "audit.k8s.io/v1", **_of_kind(value, "Policy", "rules")}
    if not (isinstance(policy.get("rules"), list) and policy["rules"]):
        raise KubeError("The policy has no list of rules. For no audit log, give none.")
    for number, rule in enumerate(policy["rules"], 1):
        if lookup(rule, "level") not in _LEVELS:
            level = parsers.shown(lookup(rule, "level"))
            raise KubeError(f"The level of rule {number} is {level}. Give one of {', '.join(_LEVELS)}.")
        # The API server only logs an unknown key, and the rule then matches more than was meant.
        if unknown := [key for key in rule if key not in _RULE_FIELDS]:
            raise KubeError(f"Rule {number} has {', '.join(unknown)}, which is not one of {', '.join(_RULE_FIELDS)}.")
        groups = rule.get("resources") or []
        if not (
            isinstance(groups, list)
            and all(isinstance(lookup(g, "resources") or [], list) and isinstance(g, dict) for g in groups)
        ):
            raise KubeError(f"The resources of rule {number} are not a list of mappings with group and resources.")
    return policy


_level = parsers.choice("privileged", "baseline", "restricted")
_names = parsers.list_of(parsers.text)
_pod_security = parsers.record(
    level=_level,
    warn=_level,
    audit=_level,
    version=parsers.matching(r"latest|v1\.[0-9]+", "latest, nor a version such as v1.34"),
    exempt_namespaces=_names,
    exempt_users=_names,
    exempt_runtime_classes=_names,
)


def pod_security(value: Any) -> dict[str, Any]:
    found = _pod_security(value if isinstance(parsers.structure(value), dict) else {"level": value})
    if "level" not in found:
        raise KubeError("Give level: privileged, baseline or restricted.")
    return found


def authentication(value: Any) -> dict[str, Any]:
    found = _of_kind(value, "AuthenticationConfiguration", "jwt")
    issuers = found.get("jwt", [])
    if not isinstance(issuers, list) or not (issuers or "anonymous" in found):
        raise KubeError("Give jwt, a list of issuers, each with issuer and claimMappings.")
    for number, each in enumerate(issuers, 1):
        if not str(lookup(each, "issuer", "url")).startswith("https://"):
            raise KubeError(f"Issuer {number} needs issuer.url, which begins with https://.")
        if not (lookup(each, "issuer", "audiences") and lookup(each, "claimMappings", "username")):
            raise KubeError(f"Issuer {number} needs issuer.audiences and claimMappings.username.")
    return found
