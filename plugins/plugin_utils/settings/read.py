"""Turns a host's variables into Settings, once, gathering every problem."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Callable, Iterable

from ...module_utils.errors import KubeError
from ..documents.values import plain
from ..findings import Findings
from .variables import PREFIX, Settings

PARSERS = {PREFIX + field.name: field.metadata["parse"] for field in dataclasses.fields(Settings)}

KUBESPRAY_NAMES = {
    "kube_apiserver_port": "kube_api_port",
    "kube_image_repo": "kube_image_repository",
    "kube_network_plugin": "kube_cni",
    "kube_override_hostname": "kube_node_name",
    "kube_pods_subnet": "kube_pod_subnets",
    "kube_pods_subnet_ipv6": "kube_pod_subnets",
    "kube_service_addresses": "kube_service_subnets",
    "kube_service_addresses_ipv6": "kube_service_subnets",
    "kube_vip_address": "kube_api_vip",
}


def read(names: Iterable[str], value_of: Callable[[str], object], findings: Findings) -> Settings:
    """A variable with a problem keeps its default. None and empty text, as from a survey, mean unset."""
    values = {}
    for name in sorted(name for name in names if name.startswith(PREFIX)):
        if name in PARSERS:
            try:
                value = plain(value_of(name))
                if value is not None and not (isinstance(value, str) and not value.strip()):
                    values[name.removeprefix(PREFIX)] = PARSERS[name](value)
            except KubeError as error:
                findings.problem(f"{name}: {error}")
        elif name in KUBESPRAY_NAMES:
            findings.problem(f"{name} is Kubespray's name, and has no effect here. Use {KUBESPRAY_NAMES[name]}.")
        elif near := difflib.get_close_matches(name, PARSERS, n=1, cutoff=0.88):
            findings.warn(f"{name} is not a variable of baremetal.kube. Did you mean {near[0]}?")
    return Settings(**values)
