"""Plans containerd's configuration on one node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils.containerd.disks import Disk
from ...module_utils.containerd.record import Record
from ...module_utils.containerd.verdict import Path
from ...module_utils.findings import Findings
from ...module_utils.model.observed import ContainerdQuestions
from ..documents import toml_text
from ..render import kubelet, registries
from ..render.containerd import DROP_INS, Recipe
from ..render.containerd_edits import Merged
from ..render.containerd_imports import Effective, effective
from ..render.containerd_layout import Config
from ..render.containerd_patches import strings_under
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import Settings
from . import containerd_checks, containerd_storage
from .containerd_history import History
from .resolve import Resolved


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    history: History
    merged: Merged
    effective: Effective


def plan(node: Resolved, documents: KubeadmDocuments, files: Mapping[str, str], findings: Findings) -> Plan:
    """`files` has the text of containerd's files on the host, where they exist."""
    facts = node.host["containerd"]
    recipe = Recipe(node.spec.settings, documents.sandbox_image, uses_systemd_cgroup(documents))
    record = Record(**facts["record"]) if facts["record"] else None
    history = History(files, record, facts["verified"], facts["imports"], facts["hosts_files"])
    merged = history.config(recipe, findings)
    in_force = effective(merged.built.document, history.imports, recipe.newest_version == 2, findings)
    return Plan(recipe, history, merged, in_force)


def containerd_config(
    node: Resolved, documents: KubeadmDocuments, files: Mapping[str, str], findings: Findings
) -> Config:
    """Return the settings that containerd will run with, those of imported files included."""
    return plan(node, documents, files, findings).effective.document


def uses_systemd_cgroup(documents: KubeadmDocuments) -> bool:
    return kubelet.config(documents).get("cgroupDriver") == "systemd"


def questions(settings: Settings) -> ContainerdQuestions:
    """What the probe needs to know before it looks at containerd."""
    patches = (settings.containerd_patches, settings.containerd_json_patches)
    return {
        "imports": [DROP_INS, *strings_under(["imports"], *patches)],
        "roots": [*filter(None, [settings.containerd_root_dir]), *strings_under(["root", "root_path"], *patches)],
        "hosts_files": list(map(registries.hosts_path, settings.registries)),
    }


def check(node: Resolved, documents: KubeadmDocuments, findings: Findings) -> None:
    with findings.about("containerd"):
        planned = plan(node, documents, node.containerd_files, findings)
        toml_text.dump(planned.merged.built.document)
        for problem in _problems(node, planned):
            findings.problem(problem)


def _problems(node: Resolved, planned: Plan) -> Iterator[str]:
    facts, built, wanted = node.host["containerd"], planned.merged.built, planned.effective.document
    yield from containerd_checks.problems(planned.recipe, built, planned.effective)
    root = node.spec.settings.containerd_root_dir

    def source(key: Path) -> str:
        otherwise = "kube_containerd_root_dir" if root and key == ("root",) else "kube_containerd_patches"
        return containerd_checks.source_of(key, built=built, effective=planned.effective, otherwise=otherwise)

    if root and wanted.get("root") != root:
        yield f"kube_containerd_root_dir is {root}, and {source(('root',))} sets another root. Give one."
    if node.is_member or facts["has_containers"]:
        last = [
            effective(document, facts["imports"], planned.effective.replaces_plugins, Findings()).document
            for document in planned.history.last_configs(facts["answers"])
        ]
        yield from containerd_storage.moves(wanted, last, facts["in_use"], source)
    if not node.is_member:
        disks = {path: Disk(**disk) for path, disk in facts["disks"].items()}
        # The host's own check has the place that the variables give.
        is_moved = containerd_storage.is_moved(wanted) and not root and "disk" not in node.spec.settings.preflight_skip
        yield from containerd_storage.disk_problems(wanted, disks, is_moved and not facts["has_containers"], source)


def drain_reason(node: Resolved, documents: KubeadmDocuments) -> str | None:
    """Running pods survive most restarts of containerd. They do not survive these."""
    runtime = node.enrolment["installed"]["containerd"] or node.enrolment.get("running", {}).get("containerd")
    if runtime and runtime.split(".")[0] != str(node.spec.settings.containerd_version.major):
        return f"containerd goes from {runtime} to {node.spec.settings.containerd_version}"
    driver = node.enrolment.get("systemd_cgroup")
    return "the cgroup driver changes" if driver is not None and driver != uses_systemd_cgroup(documents) else None
