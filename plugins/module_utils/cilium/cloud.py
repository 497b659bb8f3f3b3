"""The parts of a CiliumNode's spec that describe a cloud instance."""

from __future__ import annotations

from typing import Any

from ..clients.client import Json
from ..errors import KubeError
from ..findings import Findings
from ..unknown import UNKNOWN
from . import cidrs, metadata

SECTIONS = {"eni": "eni", "alibabacloud": "alibaba-cloud"}
FACT_OPTIONS = ("instance_id", "instance_type", "availability_zone", "vpc_id", "cidr_block")
_AZURE = "azure://"


def read(params: dict[str, Any], findings: Findings) -> tuple[dict[str, str], str]:
    """Return the given facts, keyed like the spec, and the metadata URL if there is one."""
    mode, url = params["ipam_mode"], params["metadata_url"]
    given = {name: value for name, value in (params["cloud_facts"] or {}).items() if value}
    service = metadata.SERVICES.get(mode)
    for name, value in given.items():
        if not service or name.replace("_", "-") not in service.paths:
            findings.problem(f"cloud_facts.{name}", f"{value!r} has no use in ipam_mode {mode}. Remove it.")
        elif name == "cidr_block":
            findings.check("cloud_facts.cidr_block", cidrs.checked, [value])
    url = url and findings.check("metadata_url", metadata.base_url, url)
    if url and not service:
        findings.problem("metadata_url", f"{url} has no use in ipam_mode {mode}, only in eni and alibabacloud.")
    return {name.replace("_", "-"): value for name, value in given.items()}, url or ""


def require_same_instance(node: Json, instance: str) -> None:
    """Refuse the facts of another machine, which is what a task that was delegated gets."""
    provider = str(node.get("spec", {}).get("providerID", ""))
    named = provider.replace(".", "/").rpartition("/")[2]
    if named.startswith("i-") and named != instance:
        raise KubeError(
            f"The metadata service describes the instance {instance}, but Node {node['metadata']['name']} "
            f"has the providerID {provider}. Run the task on that node, or give cloud_facts."
        )


def _azure_instance(node: Json) -> str:
    provider = str(node.get("spec", {}).get("providerID", ""))
    if provider == UNKNOWN:
        return UNKNOWN
    if not provider.startswith(_AZURE) or provider == _AZURE:
        raise KubeError(
            f"ipam_mode is azure, but Node {node['metadata']['name']} has the spec.providerID {provider!r}. "
            f"It must start with {_AZURE}; Azure's cloud controller manager sets it."
        )
    return provider[len(_AZURE) :].lower()


def describe(spec: Json, node: Json, mode: str, facts: dict[str, str], rebuild: bool) -> None:
    """Put the instance's ID and facts into `spec`."""
    if mode == "azure":
        spec["instance-id"] = _azure_instance(node)
    if mode not in SECTIONS:
        return
    if "instance-id" in facts:
        spec["instance-id"] = facts["instance-id"]
    elif rebuild or not spec.get("instance-id"):
        raise KubeError(
            f"ipam_mode is {mode}, which needs the instance's ID. Give cloud_facts.instance_id, "
            "or metadata_url to have it looked up."
        )
    if rebuild:
        spec[SECTIONS[mode]] = {"first-interface-index": 0} if mode == "eni" else {}
    for name, value in facts.items():
        if name != "instance-id":
            spec.setdefault(SECTIONS[mode], {})[name] = value
