"""Runs the module of this name, with its options in the forms that the kube_ variables take."""

from __future__ import annotations

from ..module_utils.cni.install import ARGUMENT_SPEC, converge
from ..plugin_utils.public_module import PublicModule


class ActionModule(PublicModule):
    name, spec, step = "cni_conflist", ARGUMENT_SPEC, converge
