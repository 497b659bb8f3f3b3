"""Secrets on a lab cluster, as each of its API servers has them."""

import base64
import re
import secrets

from labkit.traffic import eventually, get, kubectl

RING, AUDIT_LOG = "/etc/kubernetes/baremetal/encryption.json", "/var/log/kubernetes/audit.log"


def at(site, host):
    return f"--server=https://{site.lab.address(host)}:6443"


def keys(site, host):
    return re.findall(r'"secret": "(.*)"', site.sh(host, f"cat {RING}"))


def new_secret(*options):
    text = secrets.token_hex(12)
    name = f"s{secrets.token_hex(4)}"
    kubectl(*options, "create", "secret", "generic", name, f"--from-literal=text={text}")
    return name, text


def secrets_at(site, host):
    found = eventually(lambda: get(at(site, host), "secrets"))["items"]
    return {item["metadata"]["name"]: base64.b64decode(item["data"]["text"]).decode() for item in found}
