"""What a node's kubelet is told now and will be told after the run, by our files and by others'."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubelet import effective, facts
from ...module_utils.kubelet.flags import by_name
from ..documents import yaml_text
from ..documents.patch import merge
from ..render import kubelet
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings import kubelet_fields
from .resolve import Resolved

OUR_FLAGS, OUR_FIELDS = "kube_kubelet_extra_args", "kube_kubelet_config"
# Most flags are their field's name with dashes.
_FIELDS = {name.lower(): name for name in kubelet_fields.FIELDS} | {
    "eventqps": "eventRecordQPS",
    "imagegchighthreshold": "imageGCHighThresholdPercent",
    "imagegclowthreshold": "imageGCLowThresholdPercent",
    "manifesturl": "staticPodURL",
    "podmanifestpath": "staticPodPath",
    "podmaxpids": "podPidsLimit",
    "registryqps": "registryPullQPS",
    "reservedcpus": "reservedSystemCPUs",
    "rotateservercertificates": "serverTLSBootstrap",
}


@dataclass(frozen=True)
class Given:
    value: Any
    # A file, or one of our variables.
    source: str


@dataclass(frozen=True)
class Sources:
    """`documents` are in the order in which the kubelet merges them, and `flags` win over all."""

    documents: dict[str, dict[str, Any]]
    flags: dict[str, Given]

    def fields(self) -> dict[str, Given]:
        """Each field that is set, with the source that changed it last."""
        found: dict[str, Given] = {}
        for source, document in self.documents.items():
            for name, value in document.items():
                earlier = found[name].value if name in found else None
                if name not in found or merge(earlier, value) != earlier:
                    found[name] = Given(merge(earlier, value), source)
        for flag, given in self.flags.items():
            # A flag for a mapping has a syntax of its own. The running kubelet is asked about that.
            with contextlib.suppress(KeyError, KubeError):
                name = _FIELDS[flag.replace("-", "")]
                value = kubelet_fields.FIELDS[name](given.value)
                if not isinstance(value, dict):
                    found[name] = Given(value, given.source)
        return found


@functools.cache
def _document(path: str, text: str) -> dict[str, Any]:
    try:
        document = yaml_text.load(text) or {}
        if not isinstance(document, dict):
            raise KubeError("It is not a mapping.")
    except KubeError as error:
        raise KubeError(f"The kubelet reads {path}. {error} Correct the file, or remove it.") from None
    return document


def _documents(files: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    drop_ins = sorted((path for path in files if path.endswith(".conf")), key=lambda path: path.split("/"))
    return {path: _document(path, files[path]) for path in (paths.KUBELET_CONFIG, *drop_ins) if path in files}


def _flags(files: Mapping[str, str]) -> dict[str, Given]:
    return {flag: Given(*found) for flag, found in facts.flags_in(files).items()}


def _ours(documents: KubeadmDocuments) -> dict[str, str]:
    files = (*kubelet.files(documents), *kubelet.registration_files(documents))
    return {file.path: file.content or "" for file in files if not file.path.startswith(paths.UNIT_DIR)}


def _is_sound(path: str, files: Mapping[str, str]) -> bool:
    with contextlib.suppress(KubeError):
        return bool(_document(path, files.get(path, "")))
    return False


def before(node: Resolved, documents: KubeadmDocuments) -> Sources:
    """The flags are those of the process, if there is one."""
    files = dict(node.host["kubelet_files"])
    # A file of ours that was damaged or deleted says nothing of what the kubelet runs with. The run repairs it.
    files |= {path: text for path, text in _ours(documents).items() if not _is_sound(path, files)}
    running = by_name(node.enrolment.get("kubelet_command_line") or ())
    if running and "config-dir" not in running:
        files = {path: text for path, text in files.items() if not path.startswith(paths.KUBELET_DROP_IN_DIR)}
    flags = {flag: Given(text, "its command line") for flag, text in running.items()}
    return Sources(_documents(files), flags or _flags(files))


def _lasting(node: Resolved) -> dict[str, str]:
    """A join writes kubeadm's files anew."""
    replaced = paths.KUBELET_ENV_FILE if node.is_member else paths.KUBELET_DIR
    return {path: text for path, text in node.host["kubelet_files"].items() if not path.startswith(replaced)}


def flags_after(node: Resolved, documents: KubeadmDocuments) -> dict[str, Given]:
    ours = {flag: Given(text, OUR_FLAGS) for flag, text in kubelet.extra_args(documents).items()}
    if root := node.spec.settings.kubelet_root_dir:
        ours["root-dir"] = Given(root, "kube_kubelet_root_dir")
    return ours if node.spec.issued else _flags(_lasting(node)) | ours


def after(node: Resolved, documents: KubeadmDocuments) -> Sources:
    found = _documents(_lasting(node) | _ours(documents))
    named = {OUR_FIELDS if path == kubelet.DROP_IN else path: document for path, document in found.items()}
    return Sources(named, flags_after(node, documents))


def overridden(documents: KubeadmDocuments, sources: Sources) -> Iterator[str]:
    """Name each file or flag that would keep a setting from taking effect."""
    wanted, fields = kubelet.without_empty_structures(kubelet.config(documents)), sources.fields()
    secret = kubelet.secret_fields(wanted)
    for name in sorted(wanted.keys() - {"containerRuntimeEndpoint"}):
        found = fields[name]
        if wrong := "; ".join(effective.differences({name: wanted[name]}, {name: found.value})):
            yield (
                f"{found.source} overrides a setting of the kubelet: {name if name in secret else wrong}. "
                "Remove it there, or give kube_kubelet_config the same value."
            )
