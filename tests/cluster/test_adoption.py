"""A cluster that plain kubeadm made is taken over."""

import json

from labkit.traffic import eventually, get, kubectl
from support.site import Site

HOSTS = ("cp1", "w1")
PROCESSES = "pgrep --list-name '^(kube|etcd|containerd$)'"
KUBELET_PACKAGE = "Package: kubelet\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: an empty package\n"


def test_a_plain_cluster_is_adopted_with_no_restart_and_converted_by_its_first_change(lab):
    site = Site(lab, control_planes=1, workers=1)
    site.install_like_packages(*HOSTS)
    site.write("w1", "/root/kubelet/DEBIAN/control", KUBELET_PACKAGE)
    site.sh("w1", "cd /root && chmod -R 755 kubelet && dpkg-deb --build kubelet && dpkg --install kubelet.deb")
    printed = site.plain_kubeadm_init("cp1", pods="198.18.0.0/16", services="198.19.0.0/16")
    site.write("w1", "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods=77\n")
    site.sh("w1", printed[printed.rindex("kubeadm join") :])
    for host in HOSTS:
        ipam = {"type": "host-local", "subnet": eventually(lambda host=host: _pod_cidr(host))}
        theirs = {
            "cniVersion": "1.0.0",
            "name": "theirs",
            "plugins": [{"type": "bridge", "isGateway": True, "ipam": ipam}],
        }
        site.write(host, "/etc/cni/net.d/10-theirs.conflist", json.dumps(theirs))
    kubectl("rollout", "status", "--namespace=kube-system", "daemonset/kube-proxy")
    # The operator's inventory starts with no word on what runs, as these hosts have their own configuration.
    unset = ("kube_registries", "kube_containerd_patches", "kube_pod_subnets", "kube_service_subnets", "kube_version")
    site.set("all", **dict.fromkeys(unset))
    processes = {host: site.sh(host, PROCESSES) for host in HOSTS}

    assert "Something else has set this host up" in site.refuse("bootstrap")
    audit = site.play("audit", kube_adoption_path=str(lab.inventory_dir / "host_vars"))
    assert {row["state"] for row in audit.report["nodes"].values()} == {"not adopted"}
    assert audit.report["nodes"]["w1"]["variables"]["kube_kubelet_extra_args"] == {"max-pods": "77"}

    assert site.predicted("bootstrap").restarts == set()
    assert {host: site.sh(host, PROCESSES) for host in HOSTS} == processes
    assert [site.sh(host, "apt-mark showhold").split() for host in HOSTS] == [[], ["kubelet"]]
    assert site.play("bootstrap").changed == set()
    site.play("audit", kube_audit_fail_on_drift=True)

    run = site.play("bootstrap", "--limit=w1", kube_kubelet_config={"podPidsLimit": 999})
    assert run.restarts == {("w1", "containerd"), ("w1", "kubelet")}
    running = json.loads(kubectl("get", "--raw=/api/v1/nodes/w1/proxy/configz").stdout)["kubeletconfig"]
    assert (running["podPidsLimit"], running["maxPods"]) == (999, 77)
    assert site.sh("cp1", PROCESSES) == processes["cp1"]


def _pod_cidr(host):
    spec = get("node", host)["spec"]
    assert "podCIDR" in spec
    return spec["podCIDR"]
