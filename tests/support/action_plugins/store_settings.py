"""Stores what the collection's actions make of a host's variables, in a file named after the host."""

import pickle
from pathlib import Path

from ansible_collections.baremetal.kube.plugins.plugin_utils.action import Action


class ActionModule(Action):
    _requires_connection = False

    def act(self):
        Path(self.args["directory"], self.host).write_bytes(pickle.dumps((self.settings, self.findings)))
        return {"changed": False}
