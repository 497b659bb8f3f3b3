"""Makes TLS contexts from a kubeconfig, without putting its key on a disk."""

from __future__ import annotations

import contextlib
import os
import ssl
from collections.abc import Iterator

from ..errors import KubeError
from .kubeconfig import Kubeconfig


def server_context(config: Kubeconfig) -> ssl.SSLContext:
    """Trust the kubeconfig's authority alone, or the system's if it names none."""
    context = _context(config, with_system=not config.ca_pem)
    if config.client_certificate_pem:
        try:
            with _in_memory(config.client_certificate_pem) as chain, _in_memory(config.client_key_pem) as key:
                # With no password at all, OpenSSL would ask the terminal for one.
                context.load_cert_chain(chain, key, password="")
        except OSError as error:
            raise KubeError(
                f"The client certificate and key for {config.server} are damaged, encrypted or not a pair: {error}"
            ) from None
    return context


def proxy_context(config: Kubeconfig) -> ssl.SSLContext:
    """Trust the system's authorities and the kubeconfig's, and show no certificate."""
    return _context(config, with_system=True)


def verify_like_go(context: ssl.SSLContext) -> None:
    """Accept what kubectl and containerd accept: no key identifiers, and an intermediate as the authority."""
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= getattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", 0x80000)


def _context(config: Kubeconfig, with_system: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    verify_like_go(context)
    if config.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif with_system:
        context.load_default_certs()
    if config.ca_pem:
        try:
            context.load_verify_locations(cadata=config.ca_pem)
        except ssl.SSLError as error:
            raise KubeError(f"The certificate authority for {config.server} is damaged: {error}") from None
    return context


@contextlib.contextmanager
def _in_memory(text: str) -> Iterator[str]:
    """Yield a path from which `text` can be read once, since the ssl module takes keys only by path."""
    if hasattr(os, "memfd_create"):
        reader = os.memfd_create("pem")
        writer = os.dup(reader)
    else:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
    try:
        with open(writer, "wb") as stream:
            stream.write(text.encode())
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
