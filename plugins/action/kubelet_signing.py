"""Signs a node's requests with the given CA, or has the cluster sign them."""

from __future__ import annotations

from ..module_utils.identity import csr_api
from ..module_utils.unknown import UNKNOWN
from ..plugin_utils import signing
from ..plugin_utils.action import Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import identity


class ActionModule(Action):
    def act(self) -> Result:
        spec, settings, requests = self.node.spec, self.settings, plain(self.args["requests"])
        if not self.check_mode:
            signing.require_own(spec, requests)
        authority = identity.authority(settings)
        if authority:
            signed = {
                use: UNKNOWN if self.check_mode else authority.sign(spec, use, pem) for use, pem in requests.items()
            }
            return {"changed": False, "certificates": {**signed, "ca": authority.pem}}
        options = {"requests": requests, "ttl": settings.kubelet_certificate_ttl, "timeout": settings.join_timeout}
        return self.as_administrator("kubelet_signing", csr_api.sign, **options)
