"""A control plane on an etcd that is not its own, over mutual TLS."""

import subprocess

from labkit import programs
from labkit.traffic import get
from support import pki
from support.site import Site


def test_a_cluster_keeps_its_data_in_an_external_etcd(lab):
    site = Site(lab, control_planes=1, workers=1)
    site.hide("w1")
    authority, url = pki.Authority("etcd"), f"https://{lab.address('w1')}:2379"
    for host in ("cp1", "w1"):
        pair = authority.issue(host, hosts=[lab.address(host)])
        for name, text in {"ca.crt": authority.certificate, "own.crt": pair.certificate, "own.key": pair.key}.items():
            site.write(host, f"/etc/etcd/{name}", text, "600")
    with open(programs.etcd() / "etcd", "rb") as program:
        subprocess.run([*lab.host_prefix("w1"), "install", "/dev/stdin", "/usr/bin/etcd"], stdin=program, check=True)
    tls = "--cert-file=/etc/etcd/own.crt --key-file=/etc/etcd/own.key --trusted-ca-file=/etc/etcd/ca.crt"
    urls = f"--listen-client-urls={url} --advertise-client-urls={url}"
    site.sh("w1", f"systemd-run etcd --data-dir=/var/lib/own-etcd --client-cert-auth {tls} {urls}")
    files = {"ca_file": "/etc/etcd/ca.crt", "cert_file": "/etc/etcd/own.crt", "key_file": "/etc/etcd/own.key"}
    site.set(
        "all", kube_etcd_external={"endpoints": url, **files}, kube_kubeadm_patches="{{ lab_kubeadm_patches[1:] }}"
    )

    site.play("bootstrap", kube_cni="external")

    assert get("node", "cp1")["metadata"]["name"] == "cp1"
    assert "etcd.yaml" not in site.sh("cp1", "ls /etc/kubernetes/manifests")
    assert site.sh("w1", "grep -rl /registry/minions/cp1 /var/lib/own-etcd")
    assert site.play("bootstrap", kube_cni="external").changed == set()
