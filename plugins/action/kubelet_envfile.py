"""Runs the module of this name, with its options in the forms that the kube_ variables take."""

from __future__ import annotations

from ..modules.kubelet_envfile import ARGUMENT_SPEC
from ..plugin_utils.public_module import PublicModule


class ActionModule(PublicModule):
    name, spec = "kubelet_envfile", ARGUMENT_SPEC
