"""The options that the cilium_node role gives its module, checked before anything changes."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils.cilium import cloud, local, netconf
from ...module_utils.cilium.node import ARGUMENT_SPEC
from ...module_utils.findings import Findings, Refused
from ..settings import module_options
from ..spec import NodeSpec

_VARIABLE = "kube_cilium_node"


def options(spec: NodeSpec) -> dict[str, Any]:
    """Return all options but the kubeconfig. The file at netconf_path is left to the host that has it."""
    own = module_options.read(_VARIABLE, spec.settings.cilium_node, ARGUMENT_SPEC)
    checked = ArgumentSpecValidator(ARGUMENT_SPEC).validate({"on_missing_crd": "warn", **own, "node_name": spec.name})
    if checked.error_messages:
        raise Refused(_VARIABLE, checked.error_messages)
    findings = Findings()
    found = {name: value for name, value in checked.validated_parameters.items() if name != "kubeconfig"}
    local.read(found, findings, check_mode=False)
    cloud.read(found, findings)
    netconf.overrides(found["netconf"] or {}, found["ipam_mode"], "netconf", findings)
    findings.stop_if_any(_VARIABLE)
    return found


def problems_of(spec: NodeSpec) -> list[str]:
    try:
        options(spec)
    except Refused as error:
        return [f"{_VARIABLE}: {text}" for text in error.problems]
    return []
