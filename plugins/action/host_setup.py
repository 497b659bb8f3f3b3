"""Fills host_setup's options from the NodeSpec."""

from __future__ import annotations

from ..module_utils.transport import pack
from ..plugin_utils.action import Action, Result
from ..plugin_utils.render import host


class ActionModule(Action):
    def act(self) -> Result:
        spec, settings = self.node.spec, self.settings
        return self.module(
            "host_setup",
            programs=host.programs(spec),
            packages=settings.host_packages,
            lock_timeout=settings.package_lock_timeout,
            proxy=pack(host.proxy_environment(spec)),
            kernel_modules=host.kernel_modules(spec),
            sysctls=[list(pair) for pair in host.sysctls(spec).items()],
            disable_swap=settings.swap == "disable",
            firewall=host.firewall(spec) if settings.firewall == "open" else None,
        )
