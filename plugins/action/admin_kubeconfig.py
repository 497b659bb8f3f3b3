"""Fetches the admin kubeconfig from a control plane."""

from __future__ import annotations

from ..module_utils import paths
from ..module_utils.errors import KubeError
from ..plugin_utils.action import Action, Result
from ..plugin_utils.admin_kubeconfig import store


class ActionModule(Action):
    def act(self) -> Result:
        text = self.read_sealed([paths.ADMIN_KUBECONFIG]).get(paths.ADMIN_KUBECONFIG)
        if text is None and not self.check_mode:
            raise KubeError(f"{self.cluster.api_host} has no {paths.ADMIN_KUBECONFIG}.")
        return self.on_controller(store, path=self.settings.admin_kubeconfig_path, text=text)
