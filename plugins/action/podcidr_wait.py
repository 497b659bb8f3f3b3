"""Runs the module of this name, with its options in the forms that the kube_ variables take."""

from __future__ import annotations

from ..module_utils.cni.podcidr import ARGUMENT_SPEC, wait
from ..plugin_utils.public_module import PublicModule


class ActionModule(PublicModule):
    name, spec, step = "podcidr_wait", ARGUMENT_SPEC, wait
    awaited = "the control plane to give its Node a pod CIDR"
