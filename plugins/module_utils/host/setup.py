"""Prepares the operating system for Kubernetes."""

from __future__ import annotations

from typing import Any

from ..system.changes import Changes
from ..system.state import exclusive
from ..transport import unpack
from . import apparmor, firewall, kernel, packages, swap


def converge(params: dict[str, Any], changes: Changes) -> None:
    with exclusive(changes.check_mode):
        proxy = unpack(params["proxy"])
        modules, family = params["kernel_modules"], params.get("os_family")
        needs_parser = apparmor.lacks_parser()
        programs = [*params["programs"], apparmor.PARSER] if needs_parser else params["programs"]
        packages.converge(programs, params["packages"], params["lock_timeout"], proxy, changes, modules, family)
        if needs_parser:
            apparmor.tell_containerd(changes)
        kernel.converge(modules, dict(params["sysctls"]), changes)
        if params["disable_swap"]:
            swap.disable(changes)
        if params["firewall"]:
            firewall.converge(changes=changes, **params["firewall"])
