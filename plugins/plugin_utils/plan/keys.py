"""Finds the settings that differ between two versions of a file, with their values as far as they may be shown."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubelet import flags
from ...module_utils.model.change import Key
from ...module_utils.redact import MASK, names_a_secret
from ...module_utils.system import environment
from ..documents import toml_text, yaml_text
from ..documents.values import same
from ..render.kubeadm import CLUSTER, PROXY, of_kind

# With more than these, the file says more than its keys.
_MOST = 12
_LONGEST_VALUE = 60
Path = tuple[str, ...]


def changed(path: str, before: str, after: str, redact: Callable[[str], str]) -> list[Key]:
    """Return none for a file of an unknown form, or one that does not parse."""
    try:
        found = list(_differences(_settings_in(path, before), _settings_in(path, after), ()))
    except (KubeError, ValueError):
        return []
    if len(found) > _MOST:
        return []
    return [
        Key(redact(".".join(key).rpartition("io.containerd.")[2]), _shown(key, old, redact), _shown(key, new, redact))
        for key, old, new in found
        if key
    ]


def _settings_in(path: str, text: str) -> Any:
    if path == paths.KUBELET_ENV_FILE:
        words = environment.split(environment.variables(text).get(paths.KUBELET_ENV_VARIABLE, ""))
        return dict(word.partition("=")[::2] for word in words)
    if path == paths.KUBEADM_CONFIG:
        documents = [document for document in yaml_text.load_all(text) if isinstance(document, dict)]
        return {**of_kind(documents, CLUSTER), "kube-proxy": of_kind(documents, PROXY)}
    if path.startswith(paths.KUBELET_DROP_IN_DIR):
        return yaml_text.load(text)
    if path.endswith(".toml"):
        return toml_text.load(text)
    return json.loads(text or "{}") if path.endswith(".conflist") else None


def _as_table(value: Any) -> dict[Any, Any] | None:
    """kubeadm's arguments and volumes, and CNI's plugins, are lists whose entries go by a name."""
    if value is None or isinstance(value, dict):
        return value or {}
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        named = {str(item.get("name") or item.get("type") or ""): item.get("value", item) for item in value}
        return named if len(named) == len(value) and "" not in named else None
    return None


def _differences(before: Any, after: Any, key: Path) -> Iterator[tuple[Path, Any, Any]]:
    old, new = _as_table(before), _as_table(after)
    if old is not None and new is not None and (old or new):
        for name in sorted({*old, *new} - {"apiVersion", "kind"}, key=str):
            yield from _differences(old.get(name), new.get(name), (*key, str(name)))
    elif not same(before, after):
        yield key, before, after


def _shown(key: Path, value: Any, redact: Callable[[str], str]) -> str | None:
    """A value is shown only if neither its key nor any way of writing it gives the redactor a reason to mask it."""
    if value is None:
        return None
    text = value if isinstance(value, str) and value.isprintable() and value else json.dumps(value, default=str)
    name = key[-1].lstrip("-")
    forms = (f"--{name}={text}", f"{name}: {json.dumps(value, default=str)}")
    is_named = any(names_a_secret(part.lstrip("-")) or "header" in part.lower() for part in key)
    is_secret = is_named or flags.is_secret(name, text) or any(redact(form) != form for form in forms)
    if is_secret and not isinstance(value, bool):
        return MASK
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
