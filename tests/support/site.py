"""An operator's view of the lab: variables, playbook runs, and what they did to the hosts."""

import contextlib
import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from labkit import programs
from labkit.shell import LabError
from labkit.traffic import eventually
from support.predictions import assert_evictions, foretells

_CALLBACKS = Path(__file__).with_name("callback_plugins")
_SECRET_SHAPES = (
    r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|PRIVATE KEY-----[^*]|certificateKey\W+[0-9a-f]{64}"
    # The start of an RSA, an EC and a PKCS #8 key in base64.
    r"|LS0tLS1CRUdJTiB(?:SU0Eg|FQyBQUklW|QUklWQVRF)"
)
# What logging in and running any module leaves behind.
_NOISE = ("/root/.ansible", "/tmp", "/var/log", "/var/tmp")
_SYSTEMCTL = "/usr/local/sbin/systemctl"
_STALLED = "test -s /run/stalled; cat /run/stalled"
# For a run to reach a call. A drain on its way waits up to 135 s if an API server has just started.
_TO_A_CALL = 240
_STOCK_UNIT = """\
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
  --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \\
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
[Install]
WantedBy=multi-user.target
"""
_AS_PACKAGED = """
systemctl disable --now containerd
mv /usr/local/bin/* /usr/bin
sed '/baremetal/d; s,/usr/local/bin,/usr/bin,' /etc/systemd/system/containerd.service \\
  > /usr/lib/systemd/system/containerd.service
rm -r /etc/systemd/system/containerd.service /var/lib/baremetal-kube
systemctl enable kubelet
systemctl enable --now containerd
"""


@dataclass
class Run:
    output: str
    records: list

    def _each(self, key):
        return {(r["host"], value) for r in self.records for value in r["result"].get(key) or []}

    @property
    def changed(self):
        return {(r["host"], r["task"]) for r in self.changing_tasks}

    @property
    def changing_tasks(self):
        """The results that changed something, in order."""
        return [r for r in self.records if r["result"].get("changed")]

    @property
    def paths(self):
        return self._each("paths")

    @property
    def restarts(self):
        return self._each("restarts")

    @property
    def actions(self):
        return self._each("actions")

    @property
    def contents(self):
        """The new text in each diff, by host and name."""
        diffs = [(r["host"], diff) for r in self.records for diff in r["result"].get("diff") or []]
        shown = {(host, diff["after_header"]): diff["after"] for host, diff in diffs if "after_header" in diff}
        for record in self.records:
            for first, names in record["result"].get("same_diff_as", {}).items():
                shown |= {(record["host"], name): shown[first, name] for name in names}
        return shown

    @property
    def errors(self):
        failed = [r["result"] for r in self.records if r["failed"]]
        return "\n".join(f"{result.get('msg', '')}{result.get('module_stderr', '')}" for result in failed)

    @property
    def report(self):
        return next(r["result"]["report"] for r in self.records if "report" in r["result"])

    @property
    def standing(self):
        return {host: row["change"] for host, row in self.report["nodes"].items()}

    @property
    def turns(self):
        """The hosts whose turn succeeded, in order."""
        return [r["host"] for r in self.records if r["result"].get("turn") == "confirmed"]

    @property
    def text(self):
        """The output without Ansible's line wrapping."""
        return " ".join(self.output.split())

    def assert_predicts(self, real):
        for part in ("changed", "paths", "restarts", "contents"):
            predicted, made = set(getattr(self, part)), set(getattr(real, part))
            assert predicted == made, f"Of {part}, {predicted - made} did not come, and {made - predicted} did unasked"
        for key, predicted in self.contents.items():
            assert foretells(predicted, real.contents[key]), f"{key}:\n{predicted}\nbecame\n{real.contents[key]}"
        assert_evictions(self, real)


def assert_no_secret(text, *secrets):
    assert not re.findall(_SECRET_SHAPES, text)
    assert not [secret for secret in secrets if secret in text]


def _trap(pattern, after):
    real = '/usr/bin/systemctl "$@"'
    stall = f"{real + '; ' if after else ''}echo $$ $PPID > /run/stalled; exec sleep 120"
    return f'#!/bin/sh\ncase "$*" in {pattern}) rm "$0"; {stall};; esac\nexec {real}\n'


class Site:
    def __init__(self, lab, control_planes=None, workers=None):
        """With a size, start from that many blank hosts. Without one, take the hosts that the lab has."""
        self.lab = lab
        if (control_planes, workers) != (None, None):
            lab.hosts(control_planes, workers)
        self._record = lab.state_dir / "record.jsonl"

    def _variables_file(self, target):
        return self.lab.inventory_dir / ("group_vars/all/zz.json" if target == "all" else f"host_vars/{target}.json")

    def set(self, target, **variables):
        """Replace the test's variables of a host, or of "all"."""
        path = self._variables_file(target)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(variables))

    def variables(self, target):
        """Return what was `set`."""
        path = self._variables_file(target)
        return json.loads(path.read_text()) if path.exists() else {}

    def update(self, target, **variables):
        self.set(target, **self.variables(target) | variables)

    def _command(self, playbook, arguments, variables):
        self._record.write_text("")
        name = playbook if isinstance(playbook, Path) else f"baremetal.kube.{playbook}"
        extra = ["--extra-vars", json.dumps(variables)] if variables else []
        env = {
            "ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(
                filter(None, [str(_CALLBACKS), os.environ.get("ANSIBLE_CALLBACK_PLUGINS")])
            ),
            "RECORD_PATH": str(self._record),
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_SHOW_CUSTOM_STATS": "1",
        }
        return ["ansible-playbook", name, "--diff", *arguments, *extra], env

    def _recorded(self, output):
        return Run(output, list(map(json.loads, self._record.read_text().splitlines())))

    def _run(self, playbook, arguments, variables, succeeds):
        command, env = self._command(playbook, arguments, variables)
        done = self.lab.run(*command, env=env, check=False, input="")
        run = self._recorded(done.stdout + done.stderr)
        assert (done.returncode == 0) == succeeds, run.errors.strip() + "\n" + run.output[-3000:]
        # ansible-core 2.16 warns of its own task for a role's argument spec, which only a user's playbook has.
        excused = "(?! Using a mapping for `action`)" if isinstance(playbook, Path) else ""
        assert re.findall(rf"DEPRECATION WARNING..{excused}.{{0,300}}", run.text) == []
        return run

    def play(self, playbook, *arguments, **variables):
        return self._run(playbook, arguments, variables, succeeds=True)

    def fail(self, playbook, *arguments, **variables):
        return self._run(playbook, arguments, variables, succeeds=False)

    def refuse(self, playbook, *arguments, **variables):
        """Return the errors of a run that must fail before it changes anything."""
        run = self.fail(playbook, *arguments, **variables)
        assert not run.changed
        return run.errors

    def predicted(self, playbook, *arguments, **variables):
        """Run in check mode and then for real, and compare the two."""
        check = self.play(playbook, "--check", *arguments, **variables)
        real = self.play(playbook, *arguments, **variables)
        check.assert_predicts(real)
        return real

    def roles(self, *names):
        """Return a playbook of these roles alone."""
        path = self.lab.state_dir / f"{'-'.join(names)}.json"
        play = {"hosts": "all", "gather_facts": False, "roles": [f"baremetal.kube.{name}" for name in names]}
        path.write_text(json.dumps([play]))
        return path

    def sh(self, host, script, **options):
        return self.lab.exec(host, "sh", "-ec", script, **options).stdout

    def write(self, host, path, text, mode="644"):
        self.lab.exec(host, "install", "-D", f"--mode={mode}", "/dev/stdin", path, input=text)

    def install_etcd_tool(self, host, name):
        with open(programs.etcd() / name, "rb") as program:
            install = [*self.lab.host_prefix(host), "install", "/dev/stdin", f"/usr/local/bin/{name}"]
            subprocess.run(install, stdin=program, check=True)

    @contextlib.contextmanager
    def file(self, host, path, text, mode="644"):
        self.write(host, path, text, mode)
        try:
            yield
        finally:
            self.lab.exec(host, "rm", "-f", path)

    def is_running(self, host):
        try:
            return self.lab.exec(host, "true", check=False).returncode == 0
        except LabError:
            return False

    def assert_converged(self, *arguments):
        run = self.play("bootstrap", *arguments)
        assert not run.changed, (run.changed, run.actions, run.paths)

    def findings(self, host, **variables):
        found = self.play("audit", f"--limit={host}", **variables).report["nodes"][host]["findings"]
        return [(finding["kind"], finding["detail"]) for finding in found]

    def shorten_certificates(self, host, lifetime):
        """Issue a control plane's certificates anew, to end that soon. Its components go on with the old ones."""
        document = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration"}
        document |= {"kubernetesVersion": "v1.33.4", "certificateValidityPeriod": lifetime}
        self.write(host, "/root/short.yaml", json.dumps(document))
        self.sh(host, "kubeadm certs renew all --config=/root/short.yaml")

    def pids(self):
        return {
            (host, unit): self.sh(host, f"systemctl show --value --property=MainPID {unit}").strip()
            for host in self.lab.names()
            for unit in ("containerd", "kubelet")
        }

    def restarted_since(self, pids):
        return {key for key, pid in self.pids().items() if pids[key] != pid}

    def disk(self, host, *roots):
        """Return each file's size and time of change."""
        script = f"find {' '.join(roots or ('/', '/var'))} -xdev ! -type d -printf '%p\\t%s %C@\\n'"
        entries = dict(line.split("\t") for line in self.sh(host, script).splitlines())
        return {path: stamp for path, stamp in entries.items() if not path.startswith(_NOISE)}

    def kill_after(self, changes, playbook, *arguments, **variables):
        """Kill the controller once this many tasks have changed something. Return the run so far."""
        command, env = self._command(playbook, arguments, variables)
        env["RECORD_KILL_AFTER"] = str(changes)
        done = self.lab.run("setsid", "--wait", *command, env=env, check=False, input="")
        run = self._recorded(done.stdout + done.stderr)
        assert (done.returncode != 0, len(run.changing_tasks), run.errors) == (True, changes, ""), run.output[-3000:]
        return run

    @contextlib.contextmanager
    def stalled_at(self, host, pattern, playbook, *arguments, **variables):
        """Hold a run that must fail just after a call of systemctl. Yield the future of its result."""
        with self.file(host, _SYSTEMCTL, _trap(pattern, after=True), "755"), ThreadPoolExecutor() as pool:
            run = pool.submit(self.fail, playbook, *arguments, **variables)
            eventually(lambda: run.done() or self.sh(host, _STALLED), _TO_A_CALL)
            assert not run.done(), run.result().errors
            yield run

    def kill_at(self, host, pattern, playbook, *arguments, after=False, seconds=_TO_A_CALL, **variables):
        """Kill the run, on the controller and the host, at a call of systemctl that matches a shell pattern."""
        command, env = self._command(playbook, arguments, variables)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with (
            self.file(host, _SYSTEMCTL, _trap(pattern, after), "755"),
            self.lab.popen(*command, env=env, start_new_session=True, **quiet) as controller,
        ):
            try:
                stalled = eventually(lambda: controller.poll() is not None or self.sh(host, _STALLED), seconds)
                assert controller.poll() is None, f"The run ended first: {self._recorded('').errors}"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(controller.pid, signal.SIGKILL)
            self.sh(host, f"rm /run/stalled; kill -9 {stalled}", check=False)

    @contextlib.contextmanager
    def _groups(self):
        path = self.lab.inventory_dir / "hosts.yml"
        inventory = json.loads(path.read_text())
        yield inventory["all"]["children"]
        path.write_text(json.dumps(inventory))

    @contextlib.contextmanager
    def other_inventory(self, control_planes, workers):
        """For a while, have only these hosts. Each is given as its name and the lab host that it reaches."""
        with self._groups() as groups:
            before = dict(groups)
            for group, hosts in (("kube_control_plane", control_planes), ("kube_workers", workers)):
                groups[group] = {"hosts": {name: {"ansible_host": self.lab.address(to)} for name, to in hosts.items()}}
        try:
            yield
        finally:
            with self._groups() as groups:
                groups.update(before)

    def hide(self, host):
        """Take a host out of the inventory, and leave it running."""
        with self._groups() as groups:
            for group in groups.values():
                group["hosts"].pop(host, None)

    def reorder(self, group, hosts):
        with self._groups() as groups:
            groups[group]["hosts"] = {host: groups[group]["hosts"][host] for host in hosts}

    def install_like_packages(self, *hosts):
        """Leave the hosts as distribution packages would: programs in /usr/bin, their units, and nothing of ours."""
        self.play(self.roles("host", "binaries", "containerd"), f"--limit={','.join(hosts)}")
        for host in hosts:
            self.write(host, "/usr/lib/systemd/system/kubelet.service", _STOCK_UNIT)
            self.sh(host, _AS_PACKAGED)

    def plain_kubeadm_init(self, host, pods, services):
        """Make a cluster with kubeadm's own command, and return what it printed."""
        address = self.lab.address(host, 6 if ":" in services.split(",")[0] else 4)
        kubeadm = "kubeadm.k8s.io/v1beta4"
        documents = [
            {"apiVersion": kubeadm, "kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": address}},
            {
                "apiVersion": kubeadm,
                "kind": "ClusterConfiguration",
                "kubernetesVersion": "v1.34.3",
                "networking": {"podSubnet": pods, "serviceSubnet": services},
                "etcd": {"local": {"imageTag": "3.5.16-0"}},
            },
            {
                "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
                "kind": "KubeProxyConfiguration",
                "mode": "nftables",
                "conntrack": {"maxPerCore": 0},
            },
        ]
        self.write(host, "/root/kubeadm.yaml", "\n---\n".join(map(json.dumps, documents)))
        printed = self.sh(host, "kubeadm init --config=/root/kubeadm.yaml")
        self.lab.kubeconfig.write_text(self.sh(host, "cat /etc/kubernetes/admin.conf"))
        return printed
