"""containerd on hosts with no cluster: whose settings survive, which runc it uses, and where it keeps its state."""

import json
import re
import tomllib

import pytest
from labkit.traffic import eventually
from support.site import Site, assert_no_secret

CONFIG, GPU = "/etc/containerd/config.toml", "/etc/containerd/conf.d/gpu.toml"
CRI, RUNTIME = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
PATCHES = {
    "kube_containerd_patches": [],
    "kube_containerd_json_patches": [{"op": "add", "path": f"/plugins/{RUNTIME}/cni/bin_dirs/-", "value": "/opt/more"}],
}
THEIR_RUNC = '#!/bin/sh\ntouch /run/their-runc-ran\nexec /usr/local/bin/runc "$@"\n'
START_CONTAINER = """
install -D "$(command -v busybox)" /var/box/bin/sleep
ctr run --detach --null-io --rootfs /var/box one /bin/sleep 3600
"""


def runtime(name, plugin=RUNTIME):
    return f'[plugins."{plugin}".containerd.runtimes.{name}]\nruntime_type = "io.containerd.{name}.v2"\n'


def append(site, text):
    site.sh("w1", f"cat >> {CONFIG}", input=text)


def runtimes(site):
    dumped = tomllib.loads(site.sh("w1", "containerd config dump"))
    return set(dumped["plugins"][RUNTIME]["containerd"]["runtimes"])


def container(site):
    """Its id, process and state."""
    return site.sh("w1", "ctr tasks list").splitlines()[1].split()


class TestHost:
    """The tests build on each other, in order."""

    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, lab):
        lab.reset_files()
        site = Site(lab, control_planes=0, workers=1)
        site.set("w1", **PATCHES)
        return site

    def test_a_disk_that_does_not_suit_is_refused(self, site):
        playbook = site.roles("binaries", "containerd")
        site.sh("w1", "mkdir /var/small; mount -t tmpfs -o size=9m none /var/small; ln -s /srv /var/linked")
        assert "/ is overlay" in site.refuse(playbook, "--check", kube_containerd_patches='root = "/var/linked/a"')
        with site.file("w1", GPU, 'version = 3\nroot = "/var/small"\n'):
            assert "has 9 MiB free and needs 1024" in site.refuse(playbook)

    def test_it_builds_on_the_hosts_config_and_uses_the_installed_runc(self, site):
        site.write("w1", CONFIG, 'disabled_plugins = ["cri"]\noom_score = 7\nunknown = 1\n[debug]\nlevel = "warn"\n')
        site.write("w1", "/usr/local/sbin/runc", THEIR_RUNC, "755")
        site.write("w1", "/etc/systemd/system/containerd.service", "# Their unit\n")
        site.play(site.roles("binaries", "containerd"), kube_containerd_runtimes={"crun": {}})
        assert site.sh("w1", "cat /var/lib/baremetal-kube/replaced/*") == "# Their unit\n"
        assert "oom_score = 7" in site.sh("w1", f"cat {CONFIG}")
        site.sh("w1", START_CONTAINER)
        assert "their-runc-ran" not in site.sh("w1", "ls /run")

    def test_other_softwares_settings_survive_and_a_hand_edit_is_kept_in_a_copy(self, site):
        playbook, running = site.roles("containerd"), container(site)
        site.write("w1", GPU, f"version = 3\n{runtime('gpu')}")
        site.write("w1", "/opt/kata/config.toml", f"version = 3\n{runtime('kata')}")
        site.sh("w1", f"""sed -i 's,^imports = \\[,&"/opt/kata/config.toml"\\, ,' {CONFIG}""")
        login = '[plugins."io.containerd.cri.v1.images".registry.configs.a.auth]\npassword = "the1r-pw"\n'
        append(site, f'{runtime("wasm")}{login}[metrics]\naddress = "127.0.0.1:1338"\n')
        edited = site.sh("w1", f"cat {CONFIG}")

        run = site.predicted(playbook, "-vvv")

        assert_no_secret(run.output, "the1r-pw")
        (copy,) = re.findall(r"keep \S+ as (\S+), and replace its edits of metrics.address'", str(run.actions))
        assert site.sh("w1", f"cat {copy}") == edited
        assert runtimes(site) == {"runc", "gpu", "kata", "wasm"}
        text = site.sh("w1", f"cat {CONFIG}")
        assert (text.count("/opt/more"), text.count("the1r-pw"), text.count("1338")) == (1, 1, 0)
        assert container(site) == running
        append(site, "# a comment\n")
        assert site.play(playbook).changed == set()

    def test_an_edit_during_the_run_survives(self, site):
        """The role's step runs once more on the play's first probe, as it would late in a long rollout."""
        path = site.roles("containerd")
        edit = {"ansible.builtin.blockinfile": {"path": CONFIG, "block": runtime("late")}}
        step = {"baremetal.kube.converge": {"role": "containerd"}}
        path.write_text(json.dumps([{**json.loads(path.read_text())[0], "tasks": [edit, step]}]))
        site.play(path, kube_containerd_patches="oom_score = 8")
        assert "late" in runtimes(site)

    def test_a_file_that_containerd_would_not_follow_does_not_go_live(self, site):
        playbook, pids = site.roles("containerd"), site.pids()
        assert "containerd rejects" in site.refuse(playbook, kube_containerd_patches='oom_score = "high"')
        misspelt = {"plugins": {RUNTIME: {"enable_selinuxx": True}}}
        assert re.search("ignores these keys.*enable_selinuxx", site.refuse(playbook, kube_containerd_patches=misspelt))
        assert site.pids() == pids

    def test_state_stays_where_the_containers_are_even_while_containerd_is_down(self, site):
        playbook, running = site.roles("containerd"), container(site)
        moved = {"root": "/var/lib/containerd2", "state": "/run/containerd2"}
        snapshotter = {"plugins": {"io.containerd.cri.v1.images": {"snapshotter": "native"}}}
        errors = site.refuse(playbook, kube_containerd_patches=[moved, snapshotter])
        assert re.findall(r"would go from '(\S+)'", errors) == ["/var/lib/containerd", "/run/containerd", "overlayfs"]

        errors = site.fail(playbook, kube_containerd_patches={"debug": {"address": "/proc/nowhere/a"}}).errors
        assert "containerd exits soon after each start" in errors
        assert "/proc/nowhere" in errors
        assert "root would go from '/var/lib/containerd'" in site.refuse(playbook, kube_containerd_patches=moved)
        site.play(playbook)
        assert eventually(lambda: container(site)) == running

    def test_a_unit_drop_in_that_brings_the_other_runc_back_is_found(self, site):
        drop_in = "/etc/systemd/system/containerd.service.d/path.conf"
        site.write("w1", drop_in, "[Service]\nEnvironment=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin\n")
        site.sh("w1", "systemctl daemon-reload; systemctl restart containerd")
        found = "starts containers with /usr/local/sbin/runc in place of /usr/local/bin/runc"
        assert found in str(site.play(site.roles("containerd"), "--check").actions)
        assert re.search(f"{found}.*{drop_in}", site.fail(site.roles("containerd")).errors)


@pytest.mark.extended
def test_before_containerd_2_each_remedy_works_and_a_whole_table_may_be_imported(lab):
    site = Site(lab, control_planes=0, workers=1)
    site.set("w1", kube_containerd_version="1.7.24")
    playbook = site.roles("binaries", "containerd")
    site.write("w1", CONFIG, f'version = 2\n[plugins."{CRI}".registry]\nmirrors.a.endpoint = ["http://192.0.2.1"]\n')
    site.play(playbook, kube_registries={})
    site.write("w1", GPU, f"version = 2\n{runtime('gpu', CRI)}")
    assert f"It is overridden in {GPU}" in site.refuse(playbook)

    site.sh("w1", f"rm {GPU}")
    assert f"Move that setting from {CONFIG}" in site.refuse(playbook)
    site.sh("w1", f"sed -i '/mirrors/d; /endpoint/d' {CONFIG}")
    site.play(playbook)

    site.write("w1", GPU, re.sub("imports = .*", "", site.sh("w1", f"cat {CONFIG}")) + runtime("gpu", CRI))
    site.play(playbook)
    assert "runtimes.gpu" in site.sh("w1", "containerd config dump")
    assert site.play(playbook).changed == set()
