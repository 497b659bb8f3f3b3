"""Stores what the collection's actions make of a host's variables, in a file named after the host."""

import pickle
from pathlib import Path

from ansible_collections.baremetal.kube.plugins.plugin_utils.action import Action
from ansible_collections.baremetal.kube.plugins.plugin_utils.steps import approval


class ActionModule(Action):
    _requires_connection = False

    def act(self):
        # Only the tasks that need the approved plan read it.
        settings = self.settings.with_defaults({"approved_plan": approval._given(self)[0]})
        Path(self.args["directory"], self.host).write_bytes(pickle.dumps((settings, self.findings)))
        return {"changed": False}
