"""Draws the token and the certificate key that this run's joins share."""

from __future__ import annotations

import secrets

from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.render.stream import new_token


class ActionModule(ControllerAction):
    def act(self) -> Result:
        return {"changed": False, "token": new_token(), "certificate_key": secrets.token_hex(32)}
