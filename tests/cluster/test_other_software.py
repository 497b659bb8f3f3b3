"""Hosts on which packages, other products or the network get in the way."""

import re

import pytest
from support.site import Site, assert_no_secret

pytestmark = pytest.mark.extended

PACKAGE = {
    "DEBIAN/control": "Package: containerd\nVersion: 9\nArchitecture: all\nMaintainer: none\nDescription: none\n",
    "DEBIAN/postinst": "#!/bin/sh\nsystemctl daemon-reload\nsystemctl restart containerd\n",
    "usr/bin/containerd": "#!/bin/sh\nexit 1\n",
    "usr/lib/systemd/system/containerd.service": "[Service]\nExecStart=/usr/bin/containerd\n",
}
OTHER_CNI = "/etc/cni/net.d/05-other.conflist"
OVERRIDE = "/etc/systemd/system/kubelet.service.d/99-theirs.conf"
OWN_COMMAND = """\
[Service]
ExecStart=
ExecStart=/usr/local/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml
"""


class TestHost:
    """The tests build on each other, in order."""

    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, lab):
        lab.reset_files()
        return Site(lab, control_planes=0, workers=1)

    def test_a_failed_download_shows_its_cause_and_not_the_sites_password(self, site):
        url = f"http://mirror:d0wnload-pw@{site.lab.address('fabric')}:8080/nowhere"
        site.set("w1", kube_runc_url=url)
        run = site.fail(site.roles("binaries"), "-vvv")
        site.set("w1")
        assert re.search(r"Cannot download \S+/nowhere/\S+ HTTP 404", run.errors)
        journal = site.sh("w1", "journalctl --no-pager")
        assert_no_secret(run.output + journal, "d0wnload-pw", "bWlycm9yOmQwd25sb2FkLXB3")

    def test_a_distributions_package_does_not_replace_the_running_containerd(self, site):
        site.write("w1", "/etc/containerd/config.toml", 'version = 3\nimports = ["/etc/containerd/conf.d/*.toml"]\n')
        site.play(site.roles("binaries", "containerd"))
        pids = site.pids()
        for path, text in PACKAGE.items():
            site.write("w1", f"/root/package/{path}", text, "755")
        site.sh("w1", "dpkg-deb --build /root/package; dpkg --install /root/package.deb")
        assert site.restarted_since(pids) == {("w1", "containerd")}
        assert site.sh("w1", "readlink /proc/$(systemctl show -P MainPID containerd)/exe") == (
            "/usr/local/bin/containerd\n"
        )

    def test_an_import_that_disables_cri_is_named(self, site):
        theirs = 'version = 3\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'
        site.write("w1", "/etc/containerd/conf.d/docker.toml", theirs)
        errors = site.fail(site.roles("containerd"), kube_service_timeout=10).errors
        assert "disabled_plugins is set in the imported /etc/containerd/conf.d/docker.toml" in errors


class TestNode:
    """The tests build on each other, in order."""

    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, lab):
        return Site(lab, control_planes=1, workers=1)

    def test_a_join_through_an_endpoint_that_drops_packets_stops_and_names_it(self, site):
        site.sh("w1", "nft 'add table inet cut; add chain inet cut out { type filter hook output priority 0; }'")
        site.sh("w1", "nft add rule inet cut out tcp dport 6443 drop")
        site.set("w1", kube_join_timeout=3, kube_firewall="ignore")
        run = site.fail("bootstrap", "-vvv")
        site.set("w1")
        site.sh("w1", "nft delete table inet cut")
        assert "Gave up after 3 s waiting for the API endpoint" in run.errors
        assert f"https://{site.lab.address('cp1')}:6443: no complete answer" in run.errors
        assert_no_secret(run.output)

    def test_another_network_is_moved_aside_on_request(self, site):
        site.write("w1", OTHER_CNI, "{}")
        site.play("bootstrap", "--limit=w1", kube_cni_move_conflicts="yes")
        assert site.sh("w1", "ls /etc/cni/net.d").split() == ["05-other.conflist.disabled", "10-baremetal.conflist"]

    def test_cilium_gets_a_plugin_directory_that_root_owns(self, site):
        site.sh("w1", "chown 1001:1001 /opt/cni/bin")
        site.play(site.roles("cilium_node"), "--limit=w1", kube_cni="cilium")
        assert site.sh("w1", "stat --format=%U:%G /opt/cni/bin") == "root:root\n"

    def test_a_drop_in_that_hides_our_flags_is_named(self, site):
        site.write("w1", OVERRIDE, OWN_COMMAND)
        errors = site.fail(site.roles("kubelet"), "--limit=w1", kube_kubelet_extra_args={"max-pods": 44}).errors
        assert re.search(rf"The running kubelet lacks .*--max-pods=44.*\n.* overridden in one of .*{OVERRIDE}", errors)
