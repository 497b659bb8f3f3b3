"""A real kube-apiserver and etcd on loopback, with RBAC and node authorization but no controllers."""

import contextlib
import socket
import subprocess

from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import Client
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll
from labkit import programs
from support import pki

NODES = "/api/v1/nodes"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class ApiServer:
    """Runs inside a `with` block. `admin` is a Client with every right, `admin_kubeconfig` its file."""

    # Belongs to system:masters.
    token = "static-test-credential"

    def __init__(self, directory, version="1.34.3", authority=None):
        self.authority = authority or pki.Authority()
        self.port, self._etcd_port, self._peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        self._directory = directory
        self._version = version
        self._processes = {}
        self.admin_kubeconfig = self.kubeconfig(directory / "admin.conf", "admin", ["system:masters"])
        self.admin = Client.from_kubeconfig(self.admin_kubeconfig)

    def __enter__(self):
        serving = self.authority.issue("kube-apiserver", hosts=["127.0.0.1", "kubernetes"])
        (self._directory / "serving.crt").write_text(serving.certificate)
        (self._directory / "serving.key").write_text(serving.key)
        (self._directory / "ca.crt").write_text(self.authority.certificate)
        (self._directory / "tokens.csv").write_text(f"{self.token},robot,1,system:masters\n")
        try:
            self._start_etcd()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self._kill(name)

    def _start_etcd(self):
        client, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._peer_port))
        self._spawn(
            programs.etcd() / "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )

    def start(self):
        """Start the API server, also after `stop`, and wait until it is ready."""
        self._spawn(
            programs.kubernetes(self._version) / "kube-apiserver",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--tls-cert-file=serving.crt",
            "--tls-private-key-file=serving.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--enable-admission-plugins=NodeRestriction",
            "--service-account-issuer=https://kubernetes.invalid",
            "--service-account-key-file=serving.crt",
            "--service-account-signing-key-file=serving.key",
            "--service-cluster-ip-range=10.96.0.0/16",
        )
        poll(self._ready, "kube-apiserver", Deadline(120))

    def stop(self):
        """Kill the API server, cutting its connections. etcd keeps the data."""
        self._kill("kube-apiserver")

    def _ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self._directory / f"{name}.log").read_text()[-3000:]
        try:
            self.admin.text("/readyz", timeout=3)
        except KubeError as error:
            raise NotYet(str(error)) from None

    def _spawn(self, program, *arguments):
        with (self._directory / f"{program.name}.log").open("a") as log:
            self._processes[program.name] = subprocess.Popen(
                [program, *arguments], cwd=self._directory, env={}, stdout=log, stderr=log
            )

    def _kill(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    @property
    def cluster(self):
        """The cluster entry of a kubeconfig."""
        return {"server": self.url, "certificate-authority-data": pki.encoded(self.authority.certificate)}

    def kubeconfig(self, path, user, groups=(), days=1):
        return pki.write_kubeconfig(path, self.cluster, self.authority.issue(user, groups, days=days).as_user())

    def node_kubeconfig(self, path, name):
        """Write the credentials that the kubelet of this Node would have."""
        return self.kubeconfig(path, f"system:node:{name}", ["system:nodes"])

    def create_node(self, name, pod_cidrs=()):
        return self.admin.create(NODES, {"metadata": {"name": name}, "spec": _spec(pod_cidrs)})

    def assign(self, name, pod_cidrs):
        """Do what kube-controller-manager would."""
        return self.admin.merge_patch(f"{NODES}/{name}", {"spec": _spec(pod_cidrs)})


def _spec(pod_cidrs):
    return {"podCIDR": pod_cidrs[0], "podCIDRs": list(pod_cidrs)} if pod_cidrs else {}
