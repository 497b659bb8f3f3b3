"""The values that a plan binds: as text where none can be a secret, and else as a keyed digest.

A digest's key comes from the hosts' machine ids, which both runs see and no report has. What is known to be a secret
is masked first, so that not even those who have the ids can try guesses at it.
"""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import hmac
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ...module_utils import text
from ...module_utils.addons.objects import title
from ...module_utils.backup.archive import Contents
from ...module_utils.redact import MASK, names_a_secret
from ...module_utils.system.state import digest
from ...module_utils.versions import Version
from ..documents.values import as_json
from ..plan import releases
from ..plan.addons import Addons
from ..render import control_plane_files
from ..settings import parsers
from ..settings.variables import PREFIX, Settings
from ..spec import NodeSpec

DIGEST, MACHINE = "digest ", "machine"
Redactor = Callable[[str], str]

UNBOUND = (
    # They differ between a check run and the real one.
    *("approved_plan", "reset_confirm", "restore_confirm", "recover_confirm"),
    # Credentials, which change who asks and not what is done.
    *("api_kubeconfig", "join_token", "signing_ca_key", "backup_passphrase"),
    # Where a run's output goes.
    *("report_path", "admin_kubeconfig_path", "adoption_path", "backup_path", "diagnose_path", "user_kubeconfig_path"),
    # Their files are bound, wherever they lie.
    *("manifests", "helm_releases", "cilium_chart", "cilium_values", "bundle_path", "restore_path"),
)
# Any other variable is shown only if it is a number, a switch or a version.
_SHOWN = (
    *("cluster_name", "dns_domain", "ip_family", "pod_subnets", "service_subnets", "proxy_mode", "image_repository"),
    *("api_endpoint", "api_vip", "api_cert_sans", "encryption", "cilium_version", "cni", "os_family", "swap"),
    *("node_name", "node_ips", "node_interface", "node_subnets", "host_packages", "host_kernel_modules", "firewall"),
    *("preflight_skip", "trial_skip", "checksums_from", "kubelet_profile", "kubelet_identity", "rollout_batch"),
    *("rollout_domain", "rotate", "reset_hosts", "restore_host", "backup_schedule", "node_labels"),
    *("maintenance_reboot", "maintenance_out", "maintenance_back"),
)
_FILES = "control_plane_files"
# Each key of these is a value of its own.
_BY_KEY = ("kubelet_config", "feature_gates", "node_labels", "host_sysctls", "registries", _FILES)
_TASK_FILES = ("before_node_tasks", "after_node_tasks")


def of_node(spec: NodeSpec, redact: Redactor) -> dict[str, str]:
    """Its variables, and what was detected or chosen for it."""
    settings = spec.settings
    # A worker gets none of these files, and so its run need not have them.
    names = [each.name for each in dataclasses.fields(Settings) if spec.control_plane or each.name != _FILES]
    versions = [f"{name}_version" for name in releases.PROGRAMS]
    roles = [name for name, has in (("control plane", spec.control_plane), ("worker", spec.worker)) if has]
    return {
        **of_variables(settings, names, redact),
        **{PREFIX + name: str(getattr(settings, name)) for name in versions},
        f"{PREFIX}version": str(spec.version),
        "role": " and ".join(roles),
        "node": f"{spec.name} at {', '.join(spec.ips)}",
    }


def of_variables(settings: Settings, names: Iterable[str], redact: Redactor) -> dict[str, str]:
    """Those that differ from their defaults. A time limit may be raised for the rest of a run."""
    found, defaults = {}, Settings()
    for name in names:
        if name not in UNBOUND and not name.endswith("_timeout") and getattr(settings, name) != getattr(defaults, name):
            for key, value in _entries(settings, name):
                is_shown = name in _SHOWN or (isinstance(value, (int, Version)) and not names_a_secret(key))
                found[redact(".".join(filter(None, [PREFIX + name, key])))] = (
                    _text(value) if is_shown else _hidden({key: value}, redact)
                )
    return found


def _entries(settings: Settings, name: str) -> Iterator[tuple[str, Any]]:
    value = getattr(settings, name)
    if name == _FILES:
        value = {file.path: [file.mode, file.content] for file in control_plane_files.given(settings)}
    elif name in _TASK_FILES:
        value = [text.read(parsers.controller_path(path), _lines) for path in value]
    yield from value.items() if name in _BY_KEY else [("", value)]


def _lines(content: bytes) -> str:
    return "\n".join(content.decode(errors="replace").splitlines())


def _text(value: Any) -> str:
    if isinstance(value, (list, tuple)) and not isinstance(value, Version):
        return ", ".join(_text(item) for item in value if item is not None)
    return str(value).lower() if isinstance(value, bool) else str(value)


def of_addons(addons: Addons, redact: Redactor) -> dict[str, str]:
    found = {} if addons.objects is None else {f"{PREFIX}manifests": "set"}
    for each in addons.objects or ():
        if each["kind"] == "Secret" and isinstance(each.get("data"), dict):
            each = {**each, "data": sorted(each["data"])}
        # Two API groups may have a kind of the same name.
        found[f"{title(each)} ({each['apiVersion']})"] = _hidden(each, redact)
    for release in addons.releases:
        chart = dataclasses.replace(release, values={}).description()
        found[f"the release {release.title}"] = _hidden([chart, release.repo, release.wait, release.values], redact)
    return found


def of_bundle(manifest: str) -> dict[str, str]:
    """The manifest has the checksum of each file."""
    return {f"{PREFIX}bundle_path": DIGEST + digest(manifest)}


def of_backup(backup: Contents) -> dict[str, str]:
    manifest = backup.manifest
    taken = f"the backup taken at {manifest['created']} on {manifest['node']}" if manifest else "a bare snapshot"
    return {f"{PREFIX}restore_path": f"{taken}, with {backup.size} bytes of etcd"}


def _hidden(value: Any, redact: Redactor) -> str:
    """It has yet to be keyed."""
    mask = functools.cache(redact)

    def masked(item: Any, key: str = "") -> Any:
        if isinstance(item, dict):
            is_pair = names_a_secret(str(item.get("name"))) and "value" in item
            return {name: MASK if is_pair and name == "value" else masked(item[name], name) for name in item}
        if isinstance(item, (list, tuple)):
            return [masked(each, key) for each in item]
        if names_a_secret(key.lstrip("-")) and not isinstance(item, bool):
            return MASK
        return mask(item) if isinstance(item, str) else item

    whole = json.dumps(masked(as_json(value)), sort_keys=True, default=str)
    return DIGEST + hashlib.sha256(whole.encode()).hexdigest()


def machine(machine_id: str) -> str:
    """Name a machine without giving its id away."""
    return _mac(machine_id.encode(), MACHINE)


def key_of(machine_ids: Iterable[str]) -> bytes:
    return hashlib.sha256("\n".join(["baremetal.kube approval", *sorted(machine_ids)]).encode()).digest()


def keyed(values: Mapping[str, str], key: bytes) -> dict[str, str]:
    """Return the values as a report may hold them."""
    return {name: DIGEST + _mac(key, name + own) if own.startswith(DIGEST) else own for name, own in values.items()}


def _mac(key: bytes, message: str) -> str:
    return hmac.new(key, message.encode(errors="replace"), "sha256").hexdigest()[:16]
