"""The operating system: packages, kernel settings, swap and the firewall."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..host import apparmor, firewall, kernel, packages, swap
from ..system.changes import Changes
from ..system.state import exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired


@dataclass(frozen=True)
class HostConfig:
    programs: list[str]
    packages: list[str]
    os_family: str | None
    lock_timeout: int
    proxy: dict[str, str]
    kernel_modules: list[str]
    sysctls: dict[str, str]
    disable_swap: bool
    firewall: firewall.Openings | None


class Host(Resource[HostConfig]):
    name = role = "host"
    awaited = "the package manager, or its lock (kube_package_lock_timeout)"
    files = (kernel.MODULES_FILE, kernel.SYSCTL_FILE)
    outlives_reset = True

    def desired(self, node: Desired) -> HostConfig:
        return node.host()

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        """Packages, swap and the firewall stay as they were made."""
        return self.files

    def converge(self, config: HostConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode):
            modules, needs_parser = config.kernel_modules, apparmor.lacks_parser()
            programs = [*config.programs, apparmor.PARSER] if needs_parser else config.programs
            packages.converge(
                programs, config.packages, config.lock_timeout, config.proxy, changes, modules, config.os_family
            )
            if needs_parser:
                apparmor.tell_containerd(changes)
            kernel.converge(modules, config.sysctls, changes)
            if config.disable_swap:
                swap.disable(changes)
            if config.firewall:
                firewall.converge(config.firewall, changes)
