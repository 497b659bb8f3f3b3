"""Backups of a cluster that does not exist."""

import hashlib
import json

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.backup import archive, cipher
from support import nodes, probes

KEYS = {f"{paths.PKI_DIR}/{name}.key": b"a key" for name in ("ca", "front-proxy-ca", "etcd/ca")}


def snapshot(content=b""):
    database = bytes(16) + b"\xed\xda\x0c\xed" + content
    return database + hashlib.sha256(database).digest()


def write(path, files=KEYS, database=None, passphrase=None, configuration=None, **fields):
    database = snapshot() if database is None else database
    manifest = {
        "format": archive.FORMAT,
        "created": "2026-01-01T00:00:00Z",
        "node": "cp1",
        "kubernetes": "1.34.3",
        "ca_hashes": [nodes.CA_HASH],
        "configuration": probes.live(configuration=configuration)["configuration"],
        "parts": {},
        "etcd": {"version": "3.5.16", "size": len(database)} if database else None,
        "files": {
            name: {"sha256": hashlib.sha256(content).hexdigest(), "mode": 0o600, "uid": 0, "gid": 0}
            for name, content in files.items()
        },
        "left_out": [],
    }
    with open(path, "wb") as target, cipher.encrypting(target, passphrase) as stream:
        archive.write(stream, json.loads(json.dumps(manifest | fields)), files, [database])
    return str(path)
