"""Starting and stopping the fabric's file server and registries. Each is known by its port."""

import json
import sys
from pathlib import Path

from labkit import cgroups, fabric, images, paths, process, programs
from labkit.shell import LabError, wait_for

FILES_PORT = 8080
REGISTRY_PORT = 5000


def start_files():
    script = Path(__file__).with_name("fileserver.py")
    paths.ACCESS_LOG.touch()
    _start(FILES_PORT, [sys.executable, "-I", script, FILES_PORT, paths.FILES, paths.ACCESS_LOG])


def start_registry(port=REGISTRY_PORT, config=None):
    """Serve the lab's images, read-only. `config` is merged into docker-registry's configuration."""
    defaults = {
        "version": "0.1",
        "log": {"level": "warn"},
        "http": {"addr": f":{port}", "secret": "lab"},
        "storage": {
            "filesystem": {"rootdirectory": str(images.storage())},
            "maintenance": {"readonly": {"enabled": True}, "uploadpurging": {"enabled": False}},
        },
    }
    file = paths.SERVERS / f"{port}.yml"
    file.write_text(json.dumps(_merged(defaults, config or {})))
    _start(port, [programs.registry() / "docker-registry", "serve", file])


def stop(port):
    process.end(paths.SERVERS / f"{port}.pid")


def stop_all():
    for record in paths.SERVERS.glob("*.pid"):
        process.end(record)


def log(port):
    return paths.SERVERS / f"{port}.log"


def _start(port, command):
    stop(port)
    record = paths.SERVERS / f"{port}.pid"
    process.start([*cgroups.enter_child("servers"), *fabric.inside(), *command], record, log(port))

    def listening():
        if process.pid(record) is None:
            raise LabError(f"The server on port {port} did not start:\n{log(port).read_text()}")
        return fabric.listens(port)

    wait_for(f"a server on port {port}", listening)


def _merged(base, extra):
    if not (isinstance(base, dict) and isinstance(extra, dict)):
        return extra
    return base | {key: _merged(base.get(key), value) for key, value in extra.items()}
