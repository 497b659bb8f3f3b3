"""How soon podcidr_wait returns, against a real API server on loopback."""

import statistics
import tempfile
import time
from pathlib import Path

from bench.measure import Row
from labkit.shell import LabError
from support import loopback, pki
from support.apiserver import ApiServer
from support.modules import ModuleRun


def latency(bench):
    with tempfile.TemporaryDirectory() as directory, ApiServer(Path(directory)) as server:
        rounds = [_once(server, Path(directory), number) for number in range(3 * bench.rounds)]
    seconds = statistics.median(seconds for seconds, _ in rounds)
    requests = {" and one ".join(verbs) for _, verbs in rounds}
    yield Row(
        "`podcidr_wait`, from the request that sets the CIDR to the module's exit",
        f"{seconds:.2f} s, with one {', or one '.join(sorted(requests))}",
        target="under 0.2 s, with one watch",
        is_met=seconds < 0.2 and requests == {"list and one watch"},
    )


def _once(server, directory, number):
    name, cidr, front = f"node-{number}", f"198.18.{number}.0/24", loopback.FaultyFront(server)
    server.create_node(name)
    with loopback.serving(front) as port:
        kubeconfig = pki.write_kubeconfig(directory / "front.conf", {"server": f"http://127.0.0.1:{port}"}, {})
        with ModuleRun("podcidr_wait", kubeconfig=kubeconfig, node_name=name) as waiting:
            front.await_watch()
            started = time.monotonic()
            server.assign(name, [cidr])
            result = waiting.result()
            seconds = time.monotonic() - started
    if result.get("pod_cidr") != cidr:
        raise LabError(f"podcidr_wait returned {result}")
    return seconds, front.verbs
