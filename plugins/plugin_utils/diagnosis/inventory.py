"""Finds what may be a secret in the variables as they are given, so that a wrong variable hides none."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from ...module_utils import text as saved
from ...module_utils.diagnosis.sifting import Sifter, is_secret_key
from ...module_utils.errors import KubeError
from ...module_utils.system.state import digest
from ..documents import toml_text, yaml_text
from ..documents.values import as_json
from ..settings import sources
from ..settings.variables import PREFIX

_PUBLIC = ("kube_audit_policy", "kube_pod_security", "kube_approved_plan", "kube_report")
# These, and their `src` and `values`, may name files on the controller.
_WITH_FILES = (
    *("kube_control_plane_files", "kube_manifests", "kube_helm_releases", "kube_cilium_values"),
    *("kube_signing_ca_key", "kube_authentication", "kube_api_kubeconfig"),
)
_LIKE_A_DOCUMENT = re.compile(r"""(?m)^\s*(?:[\[{]|-\s|[\w."'/-]+(?::(?:\s|$)| = ))""")


def parsed(text: str) -> Any:
    """Return the data of a text that is TOML, YAML or JSON, or else None."""
    for load in (toml_text.load, yaml_text.load_all) if _LIKE_A_DOCUMENT.search(text) else ():
        with contextlib.suppress(KubeError):
            found = as_json(load(text))
            if isinstance(found, dict) or all(isinstance(document, (dict, list)) for document in found):
                return found
    return None


def may_hold_secrets(name: str) -> bool:
    """Other variables are not evaluated, since their lookups might do anything."""
    lower = name.lower()
    is_ours = lower.startswith(PREFIX) and lower not in _PUBLIC
    return is_ours or is_secret_key(name) or lower.startswith("vault") or lower.endswith("_proxy")


class Inventory:
    def __init__(self) -> None:
        self.sifter = Sifter(parsed)
        self._seen: set[str] = set()

    def add(self, name: str, value: Any) -> None:
        """Most hosts share their values, and each is looked at once."""
        value = as_json(value)
        if (identity := digest([name, value])) in self._seen:
            return
        self._seen.add(identity)
        self.sifter.sift(value, name, name.lower().startswith("vault"))
        for path in _paths(value) if name in _WITH_FILES else ():
            with contextlib.suppress(OSError):
                self.sifter.sift(_in_file(saved.content(path)))


def _in_file(content: bytes) -> Any:
    with contextlib.suppress(KubeError):
        documents = sources.in_bytes(content)
        if all(isinstance(document, (dict, list)) for document in documents):
            return documents
    return content.decode("utf-8-sig", errors="replace")


def _paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item) if key in ("src", "values") or key.startswith("/") else ()
    elif isinstance(value, list):
        yield from (path for item in value for path in _paths(item))
    elif isinstance(value, str) and (document := parsed(value)):
        yield from _paths(document)
    elif isinstance(value, str):
        for path in (os.path.expanduser(entry.strip()) for entry in {value, *re.split("[,\n]", value)}):
            if path.isprintable() and os.path.isdir(path):
                yield from (os.path.join(path, name) for name in os.listdir(path))
            elif path.isprintable():
                yield path
