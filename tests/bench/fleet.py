"""How the cost of a run grows with the number of hosts."""

import json
import sys
from collections import Counter

from bench.measure import Row, at_most, ping, playbook, recap, remote_calls, unchanged
from labkit.shell import LabError
from labkit.traffic import get

_POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
_AUDIT_DIR = "/var/log/api-audit"
_AUDIT_PATCH = {
    "kind": "ClusterConfiguration",
    "apiServer": {
        "extraArgs": [
            {"name": "audit-policy-file", "value": f"{_AUDIT_DIR}/policy.json"},
            {"name": "audit-log-path", "value": f"{_AUDIT_DIR}/log"},
        ],
        "extraVolumes": [{"name": "audit", "hostPath": _AUDIT_DIR, "mountPath": _AUDIT_DIR}],
    },
}


def _inventory(lab, name, workers):
    """The lab's inventory with these workers. Those that the lab lacks have an address where nothing listens."""
    document = json.loads((lab.inventory_dir / "hosts.yml").read_text())
    group = document["all"]["children"]["kube_workers"]
    group["hosts"] = {host: group["hosts"].get(host, {"ansible_host": "192.0.2.254"}) for host in workers}
    directory = lab.state_dir / name
    directory.mkdir(exist_ok=True)
    (directory / "hosts.yml").write_text(json.dumps(document))
    (directory / "group_vars").unlink(missing_ok=True)
    (directory / "group_vars").symlink_to(lab.inventory_dir / "group_vars")
    return f"--inventory={directory}"


def _workers(count):
    return [f"w{number + 1}" for number in range(count)]


def blank(bench):
    bench.lab.hosts(control_planes=1, workers=19, light=True)

    def unconnected(side):
        """Blank hosts are new to the controller, so each run opens its own connections."""
        bench.lab.disconnect()
        return side()

    planned, least = bench.alternate(check=lambda: unconnected(lambda: _plan_all(20)), ping=lambda: unconnected(ping))
    yield at_most("`--check` on 20 blank hosts", planned.seconds, "one `ping`", least.seconds, 6)


def _plan_all(hosts, *arguments):
    sample = playbook("bootstrap", "--check", *arguments)
    if sum(map(bool, recap(sample, "changed").values())) != hosts:
        raise LabError(f"Not every host has a plan:\n{sample.output[-3000:]}")
    return sample


def check(bench):
    bench.lab.hosts(control_planes=1, workers=199, light=True)

    def side(hosts):
        inventory = _inventory(bench.lab, f"inventory-{hosts}", _workers(hosts - 1))

        def run():
            # Each run opens its own connections, as the smaller one's would outlast the pause otherwise.
            bench.lab.disconnect()
            return _plan_all(hosts, inventory)

        return run

    many, few = bench.alternate(on_200=side(200), on_20=side(20))
    yield at_most("`--check` on 200 blank hosts", many.seconds, "on 20", few.seconds, 11)
    yield at_most("Its largest controller process", many.mebibytes, "on 20", few.mebibytes, 1.5, "MiB")


def limit(bench):
    bench.lab.hosts(control_planes=1, workers=1)
    playbook("bootstrap")

    def side(hosts):
        inventory = _inventory(bench.lab, f"inventory-{hosts}", _workers(hosts - 1))
        return lambda: unchanged(playbook("bootstrap", "--limit=w1", inventory))

    many, few = bench.alternate(of_2000=side(2000), of_20=side(20))
    yield at_most("One converged worker by `--limit`, of 2,000 hosts", many.seconds, "of 20", few.seconds, 1.5)


def workers(bench):
    """The joins run once in each size: their counts are what is compared."""
    few, many = _join_at_once(bench.lab, 2), _join_at_once(bench.lab, 20)
    again, least = bench.alternate(converged=lambda: unchanged(playbook("bootstrap")), ping=ping)
    yield at_most("Converged run, 20 workers", again.seconds, "one `ping`", least.seconds, 3)
    all_joined = many["all joined"] and few["all joined"]
    yield Row(
        "20 workers join at once", many["time"], f"2 workers: {few['time']}", target="all Ready", is_met=all_joined
    )
    for work in (
        "API requests by a worker",
        "API requests by the control plane, per worker",
        "Remote runs on a worker",
    ):
        is_met = many[work] <= few[work]
        yield Row(work, f"{many[work]:g}", f"2 workers: {few[work]:g}", target="no more", is_met=is_met)


def _join_at_once(lab, count):
    """The API server's audit log counts the collection's requests. For workers, the highest count is given."""
    lab.hosts(control_planes=1, workers=count)
    lab.exec("cp1", "install", "-D", "/dev/stdin", f"{_AUDIT_DIR}/policy.json", input=json.dumps(_POLICY))
    patches = {"kube_node_kubeadm_patches": [_AUDIT_PATCH]}
    (lab.inventory_dir / "group_vars/all/audit.json").write_text(json.dumps(patches))
    playbook("bootstrap", "--limit=cp1")
    before = len(_requests(lab))
    sample = playbook("join", "-vvv", f"--forks={count}", check=False)
    made, calls = _requests(lab)[before:], remote_calls(sample)
    requests = Counter(address for address, _ in made)

    failed = sum(bool(n or recap(sample, "unreachable")[host]) for host, n in recap(sample, "failed").items())
    if failed:
        errors = {line[:1000] for line in sample.output.splitlines() if line.startswith(("[ERROR]", '    "msg"'))}
        print(f"  The join failed on {failed} hosts:", *sorted(errors), sep="\n    ", file=sys.stderr)
    conditions = [c for node in get("nodes")["items"] for c in node["status"]["conditions"]]
    ready = sum(c["type"] == "Ready" and c["status"] == "True" for c in conditions) - 1
    addresses = [lab.address(name) for name in _workers(count)]
    sequences = Counter(", ".join(what for source, what in made if source == address) for address in addresses)
    for sequence, times in sequences.most_common():
        print(f"  {times} of {count} workers: {sequence}", file=sys.stderr)
    return {
        "time": f"{sample.seconds:.0f} s, {failed} failed, {ready} Ready",
        "all joined": not failed and ready == count,
        "API requests by a worker": max(requests[address] for address in addresses),
        "API requests by the control plane, per worker": requests[lab.address("cp1")] / count,
        "Remote runs on a worker": max(calls[address] for address in addresses),
    }


def _requests(lab):
    """Each request's source address, and its verb with its resource, in the order of their arrival."""
    found = lab.exec("cp1", "sh", "-c", f"""grep -h '"userAgent":"baremetal.kube"' {_AUDIT_DIR}/log*""").stdout
    events = map(json.loads, found.splitlines())
    return [
        (event["sourceIPs"][0], f"{event['verb']} {event.get('objectRef', {}).get('resource', event['requestURI'])}")
        for event in events
        if event["stage"] == "RequestReceived"
    ]
