"""The roles that work before there is a cluster, each run alone."""

import pytest
from support.site import Site, assert_no_secret


@pytest.fixture
def site(lab):
    lab.reset_files()
    return Site(lab, control_planes=0, workers=1)


def test_every_problem_of_every_host_is_reported_at_once_and_nothing_changes(lab):
    site = Site(lab, control_planes=1, workers=3)
    site.set("cp1", kube_pod_subnets="198.19.128.0/17,2001:db8:100::/56", kube_version=1.30, kube_swap="refuse")
    site.set("w1", kube_pod_subnets=["198.18.0.0/33"], kube_version="1.12.0", kube_cni_masquerade="maybe")
    site.set("w2", kube_node_name="w1", kube_version="1.35.0", kube_pods_subnet="x", kube_node_lables={})
    site.set("w3", kube_join_token="s3cr3t-but-no-token", kube_kubeadm_patches=[{"kind": "ClusterConfig"}])
    site.sh("cp1", "systemd-run busybox nc -ll -p 6443 -e true; echo '/dev/sda2 partition 1 0 -2' >> /proc/swaps")
    site.write("cp1", "/etc/sysctl.d/zz-hardening.conf", "net.ipv4.ip_forward = 0\n")
    site.write("w1", "/etc/cni/net.d/05-other.conflist", "{}")
    site.write("w1", "/etc/resolv.conf", "nameserver 127.0.0.53\n")
    site.sh("w2", "mkdir -p /opt/cni; mount -t tmpfs -o size=1m none /opt/cni; ip route add 198.18.7.0/24 dev eth0")
    site.sh(
        "w2",
        "nft 'add table inet own; add chain inet own through { type filter hook forward priority 0; policy drop; }'",
    )
    site.sh("w3", "ip link add eth1 type veth peer name far; ip address add 203.0.113.9/24 dev eth1")
    site.write("w3", "/etc/kubernetes/manifests/etcd.yaml", "")
    site.sh("w3", "cat > /run/id; mount --bind /run/id /etc/machine-id", input=site.sh("cp1", "cat /etc/machine-id"))
    before = {host: site.disk(host) for host in lab.names()}

    run = site.fail("bootstrap", "-vvv")

    expected = [
        "Nothing was changed",
        "cp1: kube_pod_subnets: 198.19.128.0/17 overlaps kube_service_subnets (198.19.0.0/16)",
        "cp1: kube_version: 1.3 is a number",
        "cp1: Port 6443 is in use by busybox",
        "cp1: kube_swap is refuse, and swap is on now or at boot: /dev/sda2",
        "cp1: /etc/sysctl.d/zz-hardening.conf sets net.ipv4.ip_forward to 0",
        "w1: kube_pod_subnets: '198.18.0.0/33' is not a CIDR",
        "w1: kube_version: 1.12.0 is not supported",
        "w1: kube_cni_masquerade: 'maybe' is neither true nor false",
        "w1: /etc/cni/net.d/05-other.conflist sorts before",
        "w1: kube_resolv_conf: No resolver file lists name servers that pods can reach",
        "w2: kube_version: the kubelet of 1.35.0 does not start on this host's cgroup v1",
        "w2: kube_pods_subnet is Kubespray's name",
        "w2: The disk of /opt/cni/bin has 1 MiB free",
        "w2: kube_pod_subnets: 198.18.0.0/16 overlaps this host's route 198.18.7.0/24",
        "w2: kube_firewall is open, and `chain through: policy drop` in the nftables table inet own drops",
        "w3: kube_join_token: The value is not a token",
        "w3: kube_kubeadm_patches[0]: The patch for ClusterConfig matches none",
        "w3: This host is on several IPv4 networks",
        "w3: Something else has set this host up for Kubernetes",
        "w1, w2 have the node name w1",
        "cp1, w3 have the machine id",
    ]
    if site.sh("w2", "stat --file-system --format=%T /sys/fs/cgroup").strip() == "cgroup2fs":
        expected = [text for text in expected if "cgroup v1" not in text]
    assert [text for text in expected if text not in run.errors] == []
    assert "Did you mean kube_node_labels?" in run.text
    assert_no_secret(run.output, "s3cr3t")
    assert {host: site.disk(host) for host in lab.names()} == before


def test_what_would_fail_late_is_refused_at_once(lab):
    site = Site(lab, control_planes=1, workers=3)
    site.set("all", kube_node_subnets="192.0.2.0/24")
    site.set("cp1", kube_cni_mtu=576, kube_host_sysctls={"net.ipv4.ip_forward": 0, "net.ipv4.no_such": 1})
    site.sh("cp1", "ip address add 192.0.2.99/32 dev eth0; mkdir -p /var/lib/etcd/lost+found")
    site.sh("cp1", "iptables -P FORWARD DROP; rm /usr/sbin/nft")
    site.set("w1", kube_cni_mtu=9000, kube_host_kernel_modules="no_such")
    site.sh("w1", f"hostname {'w' * 64}; mount -t tmpfs -o noexec none /usr/local/bin")
    site.sh("w1", "iptables-legacy -A INPUT -p tcp --dport 22 -j ACCEPT; iptables-legacy -A INPUT -p tcp -j REJECT")
    site.write("w1", "/etc/resolv.conf", "nameserver fe80::1%eth0\n")
    own = lab.address("w2")
    site.sh("w2", f"ip address add {own}/32 dev eth0; ip address delete {own}/24 dev eth0")
    site.sh("w2", f"ip route replace {lab.address('fabric')} dev eth0")
    site.sh("w3", "mkdir /opt/cni /var/lib/kubelet; mount -t tmpfs -o ro none /var/lib/kubelet")
    site.sh("w3", "mount -t tmpfs -o nr_inodes=9 none /opt/cni; ip link add flannel.1 type bridge")
    site.write("w3", "/etc/kubernetes/manifests/old.yaml", "")
    site.write("w3", "/etc/kubernetes/pki/apiserver.crt", "")
    site.write("w3", "/etc/systemd/system/k3s-agent.service", "[Install]\nWantedBy=multi-user.target\n")
    site.sh("w3", "ln -s ../k3s-agent.service /etc/systemd/system/multi-user.target.wants/")

    errors = site.refuse("bootstrap", "--check")

    expected = [
        "cp1: kube_cni_mtu: 576 is below the 1280 that IPv6 needs",
        "cp1: kube_host_sysctls: net.ipv4.ip_forward = 0 cuts off",
        "cp1: kube_host_sysctls: net.ipv4.no_such = 1 is not a sysctl of this kernel",
        "cp1: kubeadm needs /var/lib/etcd empty",
        "cp1: kube_firewall is open, and `-P FORWARD DROP` in the iptables-nft table filter drops",
        "w1: kube_cni_mtu: 9000 is above the 1500 of eth0",
        "w1: kube_host_kernel_modules has the module no_such",
        "has 64 characters",
        "w1: /usr/local/bin is on a file system mounted noexec",
        "in the iptables-legacy table filter drops: connections over loopback; TCP 10250 from the control planes",
        "/etc/resolv.conf has fe80::1%eth0",
        f"w2: kube_cni: bridge needs all nodes on one layer 2 network, and this host's {own}/32 has no neighbours",
        "w3: /var/lib/kubelet is on a read-only file system",
        "w3: The disk of /opt/cni/bin has 8 free inodes",
        "has left the interfaces flannel.1",
        "w3: The kubelet would run /etc/kubernetes/manifests/old.yaml",
        "w3: This host is no node, yet has /etc/kubernetes/pki/apiserver.crt",
        "systemctl disable --now k3s-agent.service",
    ]
    assert [text for text in expected if text not in errors] == [], errors
    assert "several IPv4 networks" not in errors


def test_packages_sysctls_and_swap_are_set_now_and_after_a_reboot(site):
    site.write("w1", "/etc/fstab", "# kept\n/swapfile none swap sw 0 0\n")
    site.write("w1", "/etc/systemd/system/late.swap", "[Swap]\nWhat=/late\n[Install]\nWantedBy=multi-user.target\n")
    site.write("w1", "/etc/sysctl.conf", "net.ipv4.ip_forward=0\n")
    site.sh("w1", "systemctl enable late.swap; echo '/swapfile file 1 0 -2' >> /proc/swaps")
    site.set("w1", kube_host_packages="ethtool", kube_host_sysctls={"net.ipv4.tcp_keepalive_time": 77})
    playbook = site.roles("host")
    site.predicted(playbook)
    site.lab.reboot("w1")
    keys = "net.ipv4.ip_forward net.ipv6.conf.all.forwarding net.ipv4.tcp_keepalive_time"
    assert site.sh("w1", f"sysctl --values {keys}").split() == ["1", "1", "77"]
    assert site.sh("w1", "cat /etc/fstab") == "# kept\n# baremetal.kube: /swapfile none swap sw 0 0\n"
    assert site.sh("w1", "systemctl is-enabled late.swap swap.target", check=False).split() == ["disabled", "masked"]
    assert "ethtool version" in site.sh("w1", "ethtool --version")
    assert site.play(playbook).changed == set()


def test_the_package_lock_is_waited_for_with_a_bound(site):
    hold = "import fcntl, os, time; f = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)\n"
    site.lab.exec("w1", "systemd-run", "python3", "-c", hold + "while not os.path.exists('/run/free'): time.sleep(0.1)")
    site.set("w1", kube_host_packages=["ethtool"])
    playbook = site.roles("host")
    assert "waiting for the package lock" in site.fail(playbook, kube_package_lock_timeout=1).errors
    # The lock is freed only once apt has met it.
    apt = '#!/bin/sh\n/usr/bin/apt-get "$@" && exit\ntouch /run/free; exit 100\n'
    site.write("w1", "/usr/local/sbin/apt-get", apt, "755")
    assert ("w1", "install packages: ethtool") in site.play(playbook).actions


FIREWALLS = {
    "ufw": "ufw allow 22/tcp; ufw --force enable",
    "firewalld": "systemctl start firewalld",
}
RELOADS = {"ufw": "ufw reload", "firewalld": "firewall-cmd --reload"}
POD = "198.18.5.2"
# What the bridge plugin would make.
POD_ON_A_BRIDGE = f"""
ip link add cni0 type bridge; ip address add 198.18.5.1/24 dev cni0; ip link set cni0 up
touch /run/pod; unshare --net=/run/pod true; ip link add veth0 master cni0 up type veth peer name eth0 netns /run/pod
nsenter --net=/run/pod sh -ec 'ip address add {POD}/24 dev eth0; ip link set eth0 up'
nsenter --net=/run/pod ip route add default via 198.18.5.1
systemd-run nsenter --net=/run/pod busybox nc -ll -p 8443 -e true
"""


@pytest.mark.parametrize("firewall", FIREWALLS)
@pytest.mark.extended
def test_an_active_firewall_is_opened(lab, firewall):
    def answers(address, port):
        probe = f"import socket; socket.create_connection(('{address}', {port}), 1)"
        return lab.exec("w2", "python3", "-c", probe, check=False).returncode == 0

    site, node = Site(lab, control_planes=0, workers=2), lab.address("w1")
    site.sh("w1", f"apt-get update; apt-get install --yes --no-install-recommends {firewall}; {FIREWALLS[firewall]}")
    site.sh("w1", "for port in 10250 9999; do systemd-run busybox nc -ll -p $port -e true; done")
    site.sh("w1", f"sysctl net.ipv4.ip_forward=1; {POD_ON_A_BRIDGE}")
    site.sh("w2", f"ip route add {POD} via {node}")
    site.set("w1", kube_preflight_skip="ports")
    assert (answers(node, 10250), answers(POD, 8443)) == (False, False)
    playbook = site.roles("host")
    site.predicted(playbook, "--limit=w1")
    assert (answers(node, 10250), answers(POD, 8443), answers(node, 9999)) == (True, True, False)
    site.sh("w1", RELOADS[firewall])
    assert (answers(node, 10250), answers(POD, 8443), answers(node, 9999)) == (True, True, False)
    assert site.play(playbook, "--limit=w1").changed == set()

    site.sh("w1", "iptables -t mangle -P FORWARD DROP")
    assert "`-P FORWARD DROP` in the iptables-nft table mangle drops" in site.refuse(playbook, "--limit=w1")


def test_a_bad_download_or_a_full_disk_leaves_the_good_binaries(site):
    playbook = site.roles("binaries")
    site.sh("w1", "mount -t tmpfs -o size=340m none /usr/local/bin")
    site.play(playbook)
    assert site.sh("w1", "stat --format=%U:%G:%a /opt/cni/bin /opt/cni/bin/bridge").split() == ["root:root:755"] * 2
    good = site.sh("w1", "ls -A /usr/local/bin; sha256sum /usr/local/bin/*")

    assert "HTTP 404" in site.fail(playbook, kube_version="1.34.99").errors
    site.lab.publish("kubernetes/release/v1.33.4/bin/linux/amd64/kubectl", b"corrupt")
    assert "kubectl has checksum" in site.fail(playbook, kube_version="1.33.4").errors
    site.lab.reset_files()
    site.sh("w1", "cat /dev/zero > /usr/local/bin/.filler || true")
    assert "Cannot write /usr/local/bin/kubelet: No space left" in site.fail(playbook, kube_version="1.33.4").errors
    assert site.sh("w1", "rm /usr/local/bin/.filler; ls -A /usr/local/bin; sha256sum /usr/local/bin/*") == good
