"""Small Helm charts."""

import json

from labkit import programs
from labkit.shell import call
from labkit.traffic import IMAGE

_WRITE = """\
subnet=${POOL%.0.0/16}.${NODE##*.}.0/24
echo '{"cniVersion": "1.0.0", "name": "chart", "plugins": [{"type": "bridge", "bridge": "chart0",
  "isDefaultGateway": true, "ipMasq": true, "ipam": {"type": "host-local", "subnet": "'$subnet'"}}]}' > /net.d/.new
mv /net.d/.new /net.d/05-chart.conflist
exec sleep 100000
"""
_AGENT = {
    "name": "agent",
    "image": IMAGE,
    "command": ["sh", "-ec", _WRITE],
    "env": [
        {"name": "POOL", "value": "{{ first .Values.ipam.operator.clusterPoolIPv4PodCIDRList }}"},
        {"name": "API", "value": "{{ .Values.k8sServiceHost }}:{{ .Values.k8sServicePort }}"},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
    ],
    "volumeMounts": [{"name": "net", "mountPath": "/net.d"}],
}
_POD = {
    "hostNetwork": True,
    "tolerations": [{"operator": "Exists"}],
    "containers": [_AGENT],
    "volumes": [{"name": "net", "hostPath": {"path": "/etc/cni/net.d", "type": "DirectoryOrCreate"}}],
}
# In place of Cilium: it gives each node a bridge, from the values that Cilium would get.
NETWORK = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "metadata": {"name": "network"},
    "spec": {
        "selector": {"matchLabels": {"app": "network"}},
        "template": {"metadata": {"labels": {"app": "network"}}, "spec": _POD},
    },
}


def write(directory, *objects):
    (directory / "templates").mkdir(parents=True)
    (directory / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": directory.name, "version": "1.0.0"}))
    for number, each in enumerate(objects):
        (directory / f"templates/{number}.yaml").write_text(json.dumps(each, indent=1))
    return str(directory)


def publish(web, directory):
    """Serve a chart in a repository, and return that one's URL."""
    repository = directory.with_name("repository")
    call(programs.helm() / "helm", "package", directory, f"--destination={repository}")
    call(programs.helm() / "helm", "repo", "index", repository)
    web.files |= {f"/charts/{path.name}": path for path in repository.iterdir()}
    return f"{web.url}/charts"
