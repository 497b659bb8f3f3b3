"""Runs the module of this name, with its options in the forms that the kube_ variables take."""

from __future__ import annotations

from typing import Any

from ..module_utils.kubelet.envfile import ARGUMENT_SPEC, converge
from ..module_utils.kubelet.flags import is_secret
from ..module_utils.transport import pack
from ..plugin_utils.public_module import PublicModule


class ActionModule(PublicModule):
    name, spec, step = "kubelet_envfile", ARGUMENT_SPEC, converge

    def for_module(self, options: dict[str, Any]) -> dict[str, Any]:
        """Ansible prints a module's options with -vvv, and writes them to the host's journal."""
        given = options.get("extra_args") or {}
        secret = {name: value for name, value in given.items() if is_secret(name, value)}
        if not secret:
            return options
        rest = {name: value for name, value in given.items() if name not in secret}
        return {**options, "extra_args": rest, "secret_args": pack(secret)}
