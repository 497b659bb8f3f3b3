"""The options of the step that prepares the operating system."""

from __future__ import annotations

from ...module_utils.transport import pack
from ..action import Action, Options
from ..render import host as host_needs


def options(action: Action) -> Options:
    spec, settings = action.node.spec, action.settings
    return {
        "programs": host_needs.programs(spec),
        "packages": settings.host_packages,
        "os_family": settings.os_family,
        "lock_timeout": settings.package_lock_timeout,
        "proxy": pack(host_needs.proxy_environment(spec)),
        "kernel_modules": host_needs.kernel_modules(settings),
        "sysctls": [list(pair) for pair in host_needs.sysctls(spec).items()],
        "disable_swap": settings.swap == "disable",
        "firewall": host_needs.firewall(spec) if settings.firewall == "open" else None,
    }
