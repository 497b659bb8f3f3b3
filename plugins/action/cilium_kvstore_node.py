"""Runs the module of this name, with its options in the forms that the kube_ variables take."""

from __future__ import annotations

from ..module_utils.cilium.kvstore import ARGUMENT_SPEC
from ..plugin_utils.public_module import PublicModule


class ActionModule(PublicModule):
    name, spec = "cilium_kvstore_node", ARGUMENT_SPEC
    awaited = "Cilium's etcd to answer, or the cluster to give the node an identity (join_timeout)"
