"""Nodes, workloads and budgets as the API server lists them, for the forecast of drains."""

from ansible_collections.baremetal.kube.plugins.module_utils.rollout.evictions import Terms
from ansible_collections.baremetal.kube.plugins.module_utils.workloads import fate, forecast

HOSTNAME = "kubernetes.io/hostname"
KINDS = ("nodes", "pods", "deployments", "statefulsets", "poddisruptionbudgets", "persistentvolumes")


def asking(**requests):
    return {"name": "main", "image": "a", "resources": {"requests": requests}}


def terms(*each):
    """Each term is a list of (key, operator, value, ...)."""
    return {
        "nodeSelectorTerms": [
            {"matchExpressions": [{"key": key, "operator": op, "values": values} for key, op, *values in term]}
            for term in each
        ]
    }


def affinity(*each):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms(*each)}}


def drained(name, **options):
    return fate.Turn(name, Terms(name, force=True, delete_emptydir=True), **options)


class Objects:
    """It answers paged lists as a Client does, and notes them in `requests`."""

    def __init__(self):
        self.lists, self.requests = {kind: [] for kind in KINDS}, []

    def get(self, path, query, timeout):
        self.requests.append(path)
        items, start = self.lists[path.rpartition("/")[2]], int(query.get("continue", 0))
        end = start + query["limit"]
        return {"metadata": {"continue": str(end)} if end < len(items) else {}, "items": items[start:end]}

    def forecast(self, batches):
        return forecast.of(self, batches, 0)

    def node(self, name, labels=(), taints=(), cordon=None, **allocatable):
        """A taint is "key=value:effect". A cordon is a mark, or True for the operator's."""
        metadata = {"name": name, "labels": {HOSTNAME: name, **dict(labels)}}
        if isinstance(cordon, str):
            metadata["annotations"] = {"kube.baremetal/cordoned": cordon}
        spec = {"taints": list(map(taint, taints)), "unschedulable": bool(cordon)}
        status = {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110", **allocatable}}
        self.lists["nodes"].append({"metadata": metadata, "spec": spec, "status": status})

    def workload(self, name, *nodes, kind="Deployment", replicas=None, namespace="shop", labels=(), **spec):
        """Give it a pod on each of the nodes. A node's name may end in ":unready", ":terminating" or a phase."""
        labels, spec = {"app": name, **dict(labels)}, {"containers": [asking()], **spec}
        if kind in ("Deployment", "StatefulSet"):
            template = {"metadata": {"labels": labels}, "spec": spec}
            own = {"replicas": replicas or len(nodes), "selector": {"matchLabels": labels}, "template": template}
            self.lists[f"{kind.lower()}s"].append({"metadata": {"namespace": namespace, "name": name}, "spec": own})
        owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}
        if kind == "Deployment":
            owner, labels = owner | {"kind": "ReplicaSet", "name": f"{name}-5d"}, labels | {"pod-template-hash": "5d"}
        for number, (node, _, state) in enumerate(each.partition(":") for each in nodes):
            metadata = {"namespace": namespace, "name": f"{name}-{number}", "labels": labels}
            metadata |= {"ownerReferences": [owner]} if kind else {}
            metadata |= {"deletionTimestamp": "2030-01-01T00:00:00Z"} if state == "terminating" else {}
            status = {
                "phase": state if state.istitle() else "Running",
                "conditions": [{"type": "Ready", "status": str(state in ("", "terminating"))}],
            }
            self.lists["pods"].append({"metadata": metadata, "spec": spec | {"nodeName": node}, "status": status})

    def budget(self, name, namespace="shop", allowed=1, metadata=(), **spec):
        """By default it covers the workload of its name."""
        self.lists["poddisruptionbudgets"].append(
            {
                "metadata": {"namespace": namespace, "name": name, "generation": 1, **dict(metadata)},
                "spec": {"selector": {"matchLabels": {"app": name}}, **spec},
                "status": {"observedGeneration": 1, "disruptionsAllowed": allowed},
            }
        )

    def volume(self, claim, *term, namespace="shop", source="local"):
        """Bind one to a claim, and return what a pod's `volumes` then has."""
        spec = {"claimRef": {"namespace": namespace, "name": claim}, source: {"path": "/data"}}
        spec |= {"nodeAffinity": {"required": terms(term)}} if term else {}
        self.lists["persistentvolumes"].append(
            {"metadata": {"name": claim}, "spec": spec, "status": {"phase": "Bound"}}
        )
        return {"name": "data", "persistentVolumeClaim": {"claimName": claim}}


def taint(text):
    name, _, effect = text.partition(":")
    key, _, value = name.partition("=")
    return {"key": key, "effect": effect, **({"value": value} if value else {})}


def fleet(size, is_full=False):
    """A cluster with 30 pods on each node, and its rollout one node at a time.

    All that could make a forecast quadratic grows with it: workloads with requests of their own, budgets in one
    namespace, volumes and taints that belong to one node, and one workload that spans all nodes. If it `is_full`, no
    node has room for another's largest pod.
    """
    objects, names = Objects(), [f"w{number}" for number in range(size)]
    for number, name in enumerate(names):
        taints = [f"dedicated={name}:NoSchedule"] if number % 10 == 9 else []
        objects.node(name, {"rack": f"r{number // 20}"}, taints, cpu="32", memory="128Gi")
        own = {"tolerations": [{"key": "dedicated", "value": name}]}
        volume = objects.volume(f"db{number}", (HOSTNAME, "In", name))
        objects.workload(f"db{number}", name, kind="StatefulSet", volumes=[volume], **own)
        large = asking(cpu=f"{(20_000 if is_full else 2000) + number}m")
        objects.workload(f"large{number}", name, containers=[large], **own)
        for part in range(9):
            app, homes = f"app{number}-{part}", [names[(number + step * (part + 1)) % size] for step in range(3)]
            spec = {"containers": [asking(cpu="100m", memory=f"{65536 + number * 9 + part}Ki")]}
            spec |= {"affinity": affinity([("rack", "NotIn", f"r{number // 20 + 2}")])} if part == 0 else {}
            objects.workload(app, *homes, labels={"tier": "web"}, **spec)
            if part < 3:
                objects.budget(app, maxUnavailable=1, selector={"matchLabels": {"tier": "web", "app": app}})
    objects.workload("everywhere", *names)
    objects.budget("everywhere", minAvailable="50%")
    return objects, [[drained(name)] for name in names]
