"""Stand-ins for the download sites and registries that a bundle is built from, all on loopback."""

import contextlib
import hashlib
import json
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import order
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.build import build
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import imagined
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import read
from labkit import programs
from labkit.shell import wait_for

CONTROL_PLANE, WORKER = ["kube_control_plane"], ["kube_workers"]
SITES = ("kubernetes", "containerd", "runc", "cni_plugins", "crictl")
OCI = "application/vnd.oci.image"


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Web(ThreadingHTTPServer):
    """Serves `files`, bytes or paths. `guard` may answer a request in their place, with (status, headers)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests, self.guard = {}, [], lambda path, authorization: None
        self.agents = set()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def blob(self, repository, content, kind="blobs"):
        self.files[f"/v2/{repository}/{kind}/{digest(content)}"] = content
        return {"digest": digest(content), "size": len(content)}

    def image(self, name, architectures=("amd64",), layer=None, index=True):
        """Publish REPOSITORY:TAG, and return its digest."""
        repository, tag = name.split(":")
        listed = []
        for architecture in architectures:
            content = layer or bytes(1024)
            platform = {"os": "linux", "architecture": architecture}
            config = {**platform, "author": name, "rootfs": {"type": "layers", "diff_ids": [digest(content)]}}
            root = {
                "schemaVersion": 2,
                "mediaType": f"{OCI}.manifest.v1+json",
                "config": {"mediaType": f"{OCI}.config.v1+json", **self.blob(repository, json.dumps(config).encode())},
                "layers": [{"mediaType": f"{OCI}.layer.v1.tar", **self.blob(repository, content)}],
            }
            stored = self.blob(repository, json.dumps(root).encode(), "manifests")
            listed.append({"mediaType": root["mediaType"], "platform": platform, **stored})
        if index:
            root = {"schemaVersion": 2, "mediaType": f"{OCI}.index.v1+json", "manifests": listed}
        self.files[f"/v2/{repository}/manifests/{tag}"] = content = json.dumps(root).encode()
        return self.blob(repository, content, "manifests")["digest"]

    def release(self, artifact, content):
        """Publish a program, bytes or a path, with its checksum file."""
        with open(content, "rb") if isinstance(content, Path) else contextlib.nullcontext() as stream:
            sha256 = hashlib.file_digest(stream, "sha256") if stream else hashlib.sha256(content)
        self.files[artifact.url.removeprefix(self.url)] = content
        path = artifact.checksum_url.removeprefix(self.url)
        self.files[path] = f"{sha256.hexdigest()}  {artifact.file_name}\n".encode() + self.files.get(path, b"")

    def variables(self, **more):
        """Every address that a build could contact is this server's."""
        return {
            **{f"kube_{site}_url": f"{self.url}/{site}" for site in SITES},
            "kube_version": "1.34.3",
            "kube_checksums_from": "site",
            "kube_image_repository": self.host,
            "kube_registries": {self.host: {"plain_http": True}},
            **more,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        authorization = self.headers.get("Authorization")
        self.server.requests.append((self.path, authorization))
        self.server.agents.add(self.headers.get("User-Agent"))
        content = self.server.files.get(self.path.partition("?")[0])
        # A real registry hides the manifests of a type that the client does not name.
        if "/manifests/" in self.path and OCI not in self.headers.get("Accept", ""):
            content = None
        answer = self.server.guard(self.path, authorization)
        status, headers = answer or (404 if content is None else 200, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if status == 200 and isinstance(content, Path):
            with open(content, "rb") as stream:
                shutil.copyfileobj(stream, self.wfile)
        elif status == 200:
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def settings(variables):
    findings = Findings()
    found = read(variables, variables.get, findings)
    assert not findings.problems
    return found


def host(variables, groups=CONTROL_PLANE):
    findings = Findings()
    found = imagined.host(settings(variables), groups, findings)
    assert not findings.problems
    return found


def built(path, *hosts, check=False):
    changes = Changes(check)
    build(str(path), order.union(hosts), str(path.parent), changes)
    return changes


@contextlib.contextmanager
def docker_registry(directory, storage, tls, **config):
    """Yield the host:port of a real registry that serves `storage` read-only."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    pem = str(tls.write(directory / "registry.pem"))
    config |= {
        "version": "0.1",
        "http": {"addr": f"127.0.0.1:{port}", "secret": "test", "tls": {"certificate": pem, "key": pem}},
        "storage": {
            "filesystem": {"rootdirectory": str(storage)},
            "maintenance": {"readonly": {"enabled": True}, "uploadpurging": {"enabled": False}},
        },
    }
    (directory / "registry.yml").write_text(json.dumps(config))
    log = directory / "registry.log"
    with running([programs.registry() / "docker-registry", "serve", directory / "registry.yml"], log):
        wait_for("the registry", lambda: "listening on" in log.read_text())
        yield f"127.0.0.1:{port}"


@contextlib.contextmanager
def running(command, log):
    with open(log, "w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield
        finally:
            process.kill()
