"""An etcd of the operator's own on a lab host, for cp1."""

import subprocess

from labkit import programs
from support import pki


def start_etcd(site, host):
    authority, url = pki.Authority("etcd"), f"https://{site.lab.address(host)}:2379"
    for name in ("cp1", host):
        pair = authority.issue(name, hosts=[site.lab.address(name)])
        for file, text in {"ca.crt": authority.certificate, "own.crt": pair.certificate, "own.key": pair.key}.items():
            site.write(name, f"/etc/etcd/{file}", text, "600")
    with open(programs.etcd() / "etcd", "rb") as program:
        install = [*site.lab.host_prefix(host), "install", "/dev/stdin", "/usr/bin/etcd"]
        subprocess.run(install, stdin=program, check=True)
    tls = "--cert-file=/etc/etcd/own.crt --key-file=/etc/etcd/own.key --trusted-ca-file=/etc/etcd/ca.crt"
    urls = f"--listen-client-urls={url} --advertise-client-urls={url}"
    site.sh(host, f"systemd-run etcd --data-dir=/var/lib/own-etcd --client-cert-auth {tls} {urls}")
    files = {"ca_file": "/etc/etcd/ca.crt", "cert_file": "/etc/etcd/own.crt", "key_file": "/etc/etcd/own.key"}
    return {"endpoints": url, **files}
