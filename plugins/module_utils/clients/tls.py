"""Makes every TLS context, without putting a key on a disk."""

from __future__ import annotations

import contextlib
import os
import ssl
from collections.abc import Iterator


def context(ca_pem: str = "", ca_file: str = "", with_system: bool = False, insecure: bool = False) -> ssl.SSLContext:
    """Trust the given authorities, or the system's if there are none. An authority that is unusable is an OSError."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    made.minimum_version = ssl.TLSVersion.TLSv1_2
    # Accept what kubectl and containerd accept: no key identifiers, and an intermediate as the authority.
    made.verify_flags &= ~ssl.VERIFY_X509_STRICT
    made.verify_flags |= getattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", 0x80000)
    if insecure:
        made.check_hostname = False
        made.verify_mode = ssl.CERT_NONE
    elif with_system or not (ca_pem or ca_file):
        made.load_default_certs()
    if ca_pem or ca_file:
        made.load_verify_locations(cafile=ca_file or None, cadata=ca_pem or None)
    return made


def show_files(context: ssl.SSLContext, certificate: str, key: str) -> None:
    """Make a context show a certificate. A key that does not fit it is an OSError."""
    # With no password at all, OpenSSL would ask the terminal for one.
    context.load_cert_chain(certificate, key, password="")


def show(context: ssl.SSLContext, certificate_pem: str, key_pem: str) -> None:
    with _in_memory(certificate_pem) as certificate, _in_memory(key_pem) as key:
        show_files(context, certificate, key)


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
