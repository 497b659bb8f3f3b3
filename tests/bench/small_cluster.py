"""One control plane and two workers: making them, and running again."""

import itertools
import json
import secrets
import shlex
import string

from bench.measure import BASELINES, Row, at_most, ping, playbook, recap, remote_calls, timed, unchanged
from labkit import servers, ssh
from labkit.shell import LabError
from labkit.traffic import get
from support.encryption import RING
from support.site import Site

_KUBEADM_CONFIG = "/etc/kubernetes/baremetal-kubeadm.yaml"


def _make_and_copy(lab):
    """Make the cluster, and copy the files that it was given. The baselines write the same ones."""
    site = Site(lab, control_planes=1, workers=2)
    lab.reset_files()
    directory, files = lab.state_dir / "baseline", {host: [] for host in lab.names()}
    for host, path in sorted(site.play("bootstrap").contents):
        if path.startswith("/") and not path.startswith("/var/lib/baremetal-kube/"):
            copy = directory / lab.address(host) / path[1:]
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(site.sh(host, f"cat {path}"))
            files[host].append(path)
    base = f"http://{lab.address('fabric')}:{servers.FILES_PORT}"
    return directory, files, sorted({base + request.path for request in lab.requests()})


def _ready(lab, sample):
    nodes = get("nodes")["items"]
    ready = [c["status"] for node in nodes for c in node["status"]["conditions"] if c["type"] == "Ready"]
    if ready != ["True"] * len(lab.names()):
        raise LabError(f"Not all nodes are Ready: {ready}\n{sample.output[-3000:]}")
    return sample


def bootstrap(bench):
    lab = bench.lab
    directory, _, urls = _make_and_copy(lab)
    # No diff shows the encryption key.
    (directory / lab.address("cp1") / RING[1:]).write_text(Site(lab).sh("cp1", f"cat {RING}"))
    token = ".".join("".join(secrets.choice(string.ascii_lowercase) for _ in range(size)) for size in (6, 16))
    for config in directory.glob(f"*{_KUBEADM_CONFIG}"):
        documents = config.read_text().partition("---\n")[2]
        config.write_text(documents.replace('token: "********"', f'token: "{token}"'))

    def ours():
        lab.hosts(control_planes=1, workers=2)
        return _ready(lab, playbook("bootstrap"))

    def by_hand():
        lab.hosts(control_planes=1, workers=2)
        # The lab's ANSIBLE_SSH_ARGS, and its place for shared connections.
        client = f"ssh {lab.env()['ANSIBLE_SSH_ARGS']} -o ControlPath={ssh.SOCKETS}/%h-%p-%r"
        hosts = map(lab.address, lab.names())
        return _ready(
            lab, timed("bash", BASELINES / "by_hand.sh", directory, *hosts, SSH=client, URLS=shlex.join(urls))
        )

    collection, script = bench.alternate(bootstrap=ours, script=by_hand)
    yield at_most("Blank hosts to three Ready nodes", collection.seconds, "shell script", script.seconds, 1.2)


def converged(bench):
    lab = bench.lab
    directory, files, urls = _make_and_copy(lab)
    downloads = [
        {"url": url, "sha256": timed("sha256sum", lab.files_dir / url.split("/", 3)[3]).output.split()[0]}
        for url in urls
        if "sha256" not in url
    ]
    variables = json.dumps({"bench_copies": str(directory), "bench_files": files, "bench_downloads": downloads})
    builtin_playbook = (BASELINES / "builtin.yml", "--extra-vars", variables)
    # This fetches the two archives that it then keeps.
    playbook(*builtin_playbook)

    again, audit, least, builtin = bench.alternate(
        converged=lambda: unchanged(playbook("bootstrap")),
        audit=lambda: playbook("audit", "--extra-vars=kube_audit_fail_on_drift=true"),
        ping=ping,
        builtin=lambda: unchanged(playbook(*builtin_playbook)),
    )
    calls = remote_calls(playbook("bootstrap", "-vvv"))[lab.address("w1")]
    faster = builtin.seconds / again.seconds
    yield at_most("Converged run, three nodes", again.seconds, "one `ping`", least.seconds, 3)
    yield Row("Its remote module runs per worker", str(calls), target="at most 8", is_met=0 < calls <= 8)
    yield at_most("`audit`, three nodes", audit.seconds, "one `ping`", least.seconds, 2.5)
    figures = (f"{again.seconds:.1f} s", f"`ansible.builtin` tasks: {builtin.seconds:.1f} s", f"{faster:.2f}x faster")
    yield Row("Converged run, three nodes", *figures, "at least 3x faster", faster >= 3)


def rollout(bench):
    lab, values = bench.lab, itertools.count(100)
    lab.hosts(control_planes=1, workers=2)
    playbook("bootstrap")

    def roll(*arguments):
        setting = json.dumps({"kube_kubelet_config": {"maxPods": next(values)}})
        sample = playbook("bootstrap", "--extra-vars", setting, *arguments)
        if not all(recap(sample, "changed").values()):
            raise LabError(f"Not every node changed:\n{sample.output[-3000:]}")
        return sample

    rolled, least = bench.alternate(rollout=roll, ping=ping)
    calls = remote_calls(roll("-vvv"))
    on_worker, on_control_plane = max(calls[lab.address(host)] for host in ("w1", "w2")), calls[lab.address("cp1")]
    yield at_most("One kubelet setting rolled over three nodes", rolled.seconds, "one `ping`", least.seconds, 15)
    yield Row("Its remote calls on a worker", str(on_worker), target="at most 5", is_met=0 < on_worker <= 5)
    yield Row("Its remote calls on the control plane, with those for the cluster", str(on_control_plane))
