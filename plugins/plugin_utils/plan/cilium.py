"""The options that the cilium_node role gives its module, checked before anything changes."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils.cilium import cloud, local, netconf
from ...module_utils.cilium.node import ARGUMENT_SPEC
from ...module_utils.options import BadOptions, Problems
from ..settings import module_options
from ..spec import NodeSpec

_VARIABLE = "kube_cilium_node"


def options(spec: NodeSpec) -> dict[str, Any]:
    """Return all options but the kubeconfig. The file at netconf_path is left to the host that has it."""
    own = module_options.read(_VARIABLE, spec.settings.cilium_node, ARGUMENT_SPEC)
    checked = ArgumentSpecValidator(ARGUMENT_SPEC).validate({"on_missing_crd": "warn", **own, "node_name": spec.name})
    if checked.error_messages:
        raise BadOptions(_VARIABLE, checked.error_messages)
    problems = Problems(_VARIABLE)
    found = {name: value for name, value in checked.validated_parameters.items() if name != "kubeconfig"}
    local.read(found, problems, check_mode=False)
    cloud.read(found, problems)
    netconf.overrides(found["netconf"] or {}, found["ipam_mode"], "netconf", problems)
    problems.stop_if_any()
    return found


def problems_of(spec: NodeSpec) -> list[str]:
    try:
        options(spec)
    except BadOptions as error:
        return [f"{_VARIABLE}: {text}" for text in error.problems]
    return []
