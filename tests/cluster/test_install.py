"""An installed collection brings up a cluster, with nothing of the checkout or of .venv."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from labkit import ssh, traffic
from labkit.paths import CHECKOUT
from labkit.shell import call
from support import repository
from support.site import Site
from support.toolchains import NEWEST, OLDEST

AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
SUDO_USER = """
apt-get update && apt-get install --yes sudo
useradd --create-home --password '*' deploy
install -D --owner=deploy /root/.ssh/authorized_keys /home/deploy/.ssh/authorized_keys
printf 'Defaults !fqdn\\ndeploy ALL=(ALL) NOPASSWD: ALL\\n' > /etc/sudoers.d/deploy
rm /root/.ssh/authorized_keys
"""


class Operator:
    """Somebody with a directory of their own, and one host whose only Python is the toolchain's."""

    def __init__(self, lab, toolchain, home):
        self.site, self.home, self.prefix = Site(lab, 1, 0), home, ()
        controller, node_python = toolchain.fetch()
        call("cp", "--archive", controller, home / "venv")
        shutil.copy(ssh.KEY, home / "key")
        (home / "ssh_config").write_text(ssh.SETTINGS.replace(str(ssh.KEY), str(home / "key")))
        (home / "group_vars").mkdir()
        shutil.copy(CHECKOUT / "tests/lab/group_vars.yml", home / "group_vars/all.yml")
        self.variables = {
            "ansible_host": lab.address("cp1"),
            "ansible_user": "root",
            "ansible_python_interpreter": "/opt/bin/python3",
            "ansible_ssh_common_args": f"-F {home}/ssh_config",
            "kube_admin_kubeconfig_path": "~/.kube/config",
        }
        with subprocess.Popen(["tar", "-C", node_python, "-c", "bin", "lib"], stdout=subprocess.PIPE) as packing:
            subprocess.run([*lab.host_prefix("cp1"), "tar", "-C", "/opt", "-x"], stdin=packing.stdout, check=True)

    def give_up_root(self):
        self.site.sh("cp1", SUDO_USER)
        self.variables["ansible_user"] = "deploy"
        call("chown", "--recursive", "--no-dereference", "nobody:", self.home)
        self.prefix = AS_NOBODY

    def run(self, *command):
        """Ansible has its default settings, so there is no pipelining."""
        env = {"HOME": str(self.home), "PATH": f"{self.home}/venv/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        done = call(*self.site.lab.controller_prefix(), *self.prefix, *command, env=env, cwd=self.home)
        output = done.stdout + done.stderr
        # Python's warnings about ansible-core's own code are not the collection's to mend.
        assert re.findall(r"(?:DEPRECATION WARNING|baremetal.*DeprecationWarning).*\n.*", output) == []
        return output

    def bootstrap_from(self, source):
        self.site.sh("cp1", "rm /usr/bin/python3*")
        hosts = {"hosts": {"cp1": self.variables}}
        (self.home / "inventory.json").write_text(json.dumps({"kube_control_plane": hosts, "kube_workers": hosts}))
        self.run("ansible-galaxy", "collection", "install", source)
        try:
            self.run("ansible-playbook", "-i", "inventory.json", "baremetal.kube.bootstrap", "--diff")
            assert "changed=0" in self.run("ansible-playbook", "-i", "inventory.json", "baremetal.kube.bootstrap")
        finally:
            for socket in self.home.glob(".ansible/cp/*"):
                call(*self.prefix, "ssh", "-F", "none", "-S", socket, "-O", "exit", "lab", check=False)
        shutil.copy(self.home / ".kube/config", self.site.lab.kubeconfig)
        traffic.kubectl("wait", "--for=condition=Ready", "node/cp1", "--timeout=0")


@pytest.fixture
def operator(lab, toolchain):
    # Only root can enter pytest's own directories.
    with tempfile.TemporaryDirectory() as home:
        yield Operator(lab, toolchain, Path(home))


@pytest.mark.parametrize("toolchain", [OLDEST], ids=["oldest"])
def test_a_tarball_with_root_on_neither_side(operator):
    operator.run("ansible-galaxy", "collection", "build", CHECKOUT)
    operator.give_up_root()
    operator.bootstrap_from(next(operator.home.glob("*.tar.gz")))
    assert (operator.home / ".kube/config").owner() == "nobody"


@pytest.mark.extended
@pytest.mark.parametrize("toolchain", [NEWEST], ids=["newest"])
def test_a_git_url(operator, tmp_path):
    operator.bootstrap_from(f"git+{repository.publish(tmp_path / 'kube.git')}")
    assert not (operator.home / ".ansible/collections/ansible_collections/baremetal/kube/tests").exists()
