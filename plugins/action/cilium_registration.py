"""Runs cilium_node for this host with the cluster's credential, which a kubelet's cannot replace."""

from __future__ import annotations

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils.cilium.node import ARGUMENT_SPEC, converge
from ..module_utils.errors import KubeError
from ..plugin_utils.action import Action, Result
from ..plugin_utils.settings import module_options


class ActionModule(Action):
    def act(self) -> Result:
        if not self.cluster.has_admin:
            self.warn(f"{self.host}: Left undone for want of kube_api_kubeconfig: registering its CiliumNode.")
            return {"changed": False}
        own = module_options.read("kube_cilium_node", self.settings.cilium_node, ARGUMENT_SPEC)
        given = {"on_missing_crd": "warn", **own, "node_name": self.node.spec.name}
        checked = ArgumentSpecValidator(ARGUMENT_SPEC).validate(given)
        if checked.error_messages:
            raise KubeError(f"kube_cilium_node: {'; '.join(checked.error_messages)}")
        options = {name: value for name, value in checked.validated_parameters.items() if name != "kubeconfig"}
        return self.as_administrator("cilium_node", converge, **options)
