"""What kubeadm would give a kubelet, for one that joins without it."""

from __future__ import annotations

import json
from ipaddress import ip_network

from ...module_utils import paths
from ...module_utils.identity.credentials import SERVING_CERTIFICATE, SERVING_KEY
from ...module_utils.system.changes import File
from ..documents.values import lookup
from .kubeadm import KUBELET_HEADER
from .kubeadm_documents import KubeadmDocuments

# kubeadm gives the DNS Service this address of the primary Service subnet.
_DNS_INDEX = 10

UNIT_DROP_IN = f"""\
[Unit]
ConditionPathExists={paths.KUBELET_KUBECONFIG}

[Service]
EnvironmentFile={paths.KUBELET_ENV_FILE}
ExecStart=
ExecStart=/usr/bin/env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin {paths.KUBELET} \\
  --kubeconfig={paths.KUBELET_KUBECONFIG} --root-dir={paths.KUBELET_DIR} \\
  --config={paths.KUBELET_CONFIG} --config-dir={paths.KUBELET_DROP_IN_DIR} ${paths.KUBELET_ENV_VARIABLE}
"""
CLOSED = {
    "authentication": {"anonymous": {"enabled": False}, "webhook": {"enabled": True}},
    "authorization": {"mode": "Webhook"},
    "readOnlyPort": 0,
}


def config_file(documents: KubeadmDocuments) -> File:
    spec = documents.spec
    config = {
        **KUBELET_HEADER,
        **CLOSED,
        "authentication": {**lookup(CLOSED, "authentication"), "x509": {"clientCAFile": paths.CLUSTER_CA}},
        "tlsCertFile": f"{spec.credentials_directory}/{SERVING_CERTIFICATE}",
        "tlsPrivateKeyFile": f"{spec.credentials_directory}/{SERVING_KEY}",
        "clusterDNS": [str(ip_network(spec.service_subnets[0])[_DNS_INDEX])],
        "clusterDomain": spec.dns_domain or lookup(documents.cluster, "networking", "dnsDomain"),
    }
    return File(paths.KUBELET_CONFIG, json.dumps(config, indent=2) + "\n", directory_mode=0o700)
