"""How the time to render a node's kubeadm configuration grows with the number of its patches. It needs no lab."""

import functools
import gc
import json
import time

from ansible_collections.baremetal.kube.plugins.filter.kubeadm_config import kubeadm_config
from bench.measure import Row, Sample
from support import nodes

FEW, MANY = 300, 3000
# Ten, and a fifth more for the noise of a measurement.
LINEAR = 12


def _cluster(**fields):
    return {"kind": "ClusterConfiguration", **fields}


def _argument(number):
    return _cluster(apiServer={"extraArgs": {f"flag-{number}": "a"}})


def _append(number):
    return _cluster(patch=[{"op": "add", "path": "/apiServer/certSANs/-", "value": f"name-{number}.test"}])


# Each patch makes its document larger, but for those that say otherwise.
KINDS = {
    "merge patches that set one field again": ("kubeadm_patches", lambda n: _cluster(clusterName=f"name-{n}")),
    "merge patches that add a key": ("kubeadm_patches", lambda n: _cluster(featureGates={f"Gate{n}": True})),
    "merge patches that add an argument": ("kubeadm_patches", _argument),
    "merge patches that add a certSAN": ("kubeadm_patches", lambda n: _cluster(apiServer={"certSANs": [f"n{n}.test"]})),
    "merge patches as text": ("kubeadm_patches", lambda n: f"---\n{json.dumps(_argument(n))}"),
    "JSON patches that append": ("kubeadm_json_patches", _append),
    "JSON patches that replace one field again": (
        "kubeadm_json_patches",
        lambda n: _cluster(patch=[{"op": "replace", "path": "/clusterName", "value": f"name-{n}"}]),
    ),
}


def growth(bench):
    for kind, (variable, patch) in KINDS.items():
        few, many = (nodes.definition(**{variable: list(map(patch, range(count)))}) for count in (FEW, MANY))
        _render(few)
        short, long = bench.alternate(few=functools.partial(_render, few), many=functools.partial(_render, many))
        ratio = long.seconds / short.seconds
        figures = (f"{long.seconds * 1000:.0f} ms", f"{FEW}: {short.seconds * 1000:.0f} ms", f"{ratio:.1f}x")
        yield Row(f"`kubeadm_config`, {MANY} {kind}", *figures, f"at most {LINEAR}x", ratio <= LINEAR)


def _render(definition):
    """Processor time, which other work on the machine disturbs least."""
    gc.collect()
    started = time.process_time()
    kubeadm_config(definition, "cp1")
    return Sample(time.process_time() - started)
