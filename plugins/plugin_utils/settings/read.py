"""Turns a host's variables into Settings, once, gathering every problem."""

from __future__ import annotations

import dataclasses
import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

from ...module_utils.errors import KubeError
from ..findings import Findings
from . import parsers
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

# Where Ansible puts the `b` of -e "list=a, b".
_LEFT_OVER = "_raw_params"
_QUOTE = """A value with spaces needs quotes of its own, as in -e 'name="a, b"'."""
_COMMENT = re.compile(r"[ \t]#")


def _doubt(name: str, value: Any) -> str | None:
    """Name what Ansible may have made of a value before it came here."""
    if name == "kube_proxy_mode" and value is None:
        return "is null, so the default applies. INI reads None as null: for no kube-proxy, write none."
    if isinstance(value, str) and value.endswith(",") and "\n" not in value:
        return f"ends in a comma, so -e or an INI host line may have cut it at a space. {_QUOTE}"
    return None


def _parsed(name: str, value: Any, findings: Findings) -> Any:
    """INI leaves a comment after a value as part of it, unless the value is a Python literal."""
    parse = PARSERS[name]
    comment = isinstance(value, str) and "\n" not in value.strip() and _COMMENT.search(value)
    if not comment:
        return parse(value)
    try:
        whole = parse(value)
    except KubeError as error:
        try:
            return parse(parsers.unquoted(value[: comment.start()]))
        except KubeError:
            raise error from None
    if isinstance(whole, str) and _COMMENT.search(whole):
        findings.warn(f"{name} holds # after a space, which is read as part of the value and not as a comment.")
    return whole


def read(names: Iterable[str], value_of: Callable[[str], object], findings: Findings) -> Settings:
    """A variable with a problem keeps its default. None and empty text, as from a survey, mean unset."""
    values = {}
    for name in sorted(name for name in names if name.startswith(PREFIX) or name == _LEFT_OVER):
        if name in PARSERS:
            with findings.about(name):
                value = parsers.unwrapped(value_of(name))
                if doubt := _doubt(name, value):
                    findings.warn(f"{name} {doubt}")
                if not parsers.is_blank(value):
                    values[name.removeprefix(PREFIX)] = _parsed(name, value, findings)
        elif name == _LEFT_OVER:
            findings.warn(f"-e was given words that belong to no variable, and Ansible dropped them. {_QUOTE}")
        elif name in KUBESPRAY_NAMES:
            findings.problem(f"{name} is Kubespray's name, and has no effect here. Use {KUBESPRAY_NAMES[name]}.")
        elif near := difflib.get_close_matches(name, PARSERS, n=1, cutoff=0.88):
            findings.warn(f"{name} is not a variable of baremetal.kube. Did you mean {near[0]}?")
    return Settings(**values)
