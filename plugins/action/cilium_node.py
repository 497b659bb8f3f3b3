"""Runs the module of this name, with its options in the forms that the kube_ variables take."""

from __future__ import annotations

from ..module_utils.cilium.node import ARGUMENT_SPEC
from ..plugin_utils.public_module import PublicModule


class ActionModule(PublicModule):
    name, spec = "cilium_node", ARGUMENT_SPEC
    awaited = "the API server to take the CiliumNode"
