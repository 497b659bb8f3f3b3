"""Where a stacked etcd listens, and which of kubeadm's certificates open it."""

from __future__ import annotations

import os
import re
from urllib.parse import urlsplit

from .. import paths
from ..clients import tls
from ..clients.etcd import Client
from ..errors import KubeError
from ..system.files import read_text
from . import manifests

_LISTEN_FLAG = re.compile(r"""--listen-client-urls(?:=|["']?\s*[-,]\s*["']?)([^\s"']+)""")
_URL = re.compile(r"https://(?:[\w.-]+|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def is_stacked() -> bool:
    return os.path.exists(paths.ETCD_MANIFEST)


def local_url() -> str:
    """Return where the manifest has this host's member listen. A refusal anywhere else would not say it is down."""
    flags = _LISTEN_FLAG.findall(re.sub(r"(?m)(^|\s)#.*", "", read_text(paths.ETCD_MANIFEST) or ""))
    if not flags:
        return "https://127.0.0.1:2379"
    urls: list[str] = _URL.findall(flags[-1].replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:"))
    if not urls:
        raise KubeError(f"--listen-client-urls in {paths.ETCD_MANIFEST} has no https://HOST:PORT.")
    return next((url for url in urls if urlsplit(url).hostname in _LOOPBACK), urls[0])


def data_directory() -> str:
    return manifests.flag(read_text(paths.ETCD_MANIFEST) or "", "data-dir") or paths.ETCD_DIR


def client(url: str, root: str = "") -> Client:
    """`root` is where a copy of the host's files is."""
    directory = f"{root}{paths.PKI_DIR}/etcd"
    try:
        context = tls.context(ca_file=f"{directory}/ca.crt")
        tls.show_files(context, f"{directory}/healthcheck-client.crt", f"{directory}/healthcheck-client.key")
    except OSError as error:
        raise KubeError(f"Cannot use ca.crt and healthcheck-client.crt and .key in {directory}: {error}.") from None
    return Client(url, context)


def local() -> Client:
    return client(local_url())
