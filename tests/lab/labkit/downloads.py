"""The file server's tree, laid out like the upstream download sites with their checksum files."""

import hashlib
import tarfile

from labkit import cache, machine, paths, programs, rootfs

KUBERNETES_VERSIONS = ("1.33.4", "1.34.3")
CNI_VERSION = "1.9.1"
# Upstream archives belong to the user who built them. An installer must not keep that owner.
BUILDER_ID = 1001

# runc publishes its checksums clear-signed. This has the framing, and no valid signature.
RUNC_CHECKSUMS = """\
-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

{other}  libseccomp-2.5.4.tar.gz
{other}  runc.amd64.asc
{digest}  runc.amd64
{other}  runc.arm64
{other}  runc.tar.xz
-----BEGIN PGP SIGNATURE-----

VGhlIGxhYiBzaWducyBub3RoaW5nLg==
=AAAA
-----END PGP SIGNATURE-----
"""


def releases():
    """Map each served directory to the cached directory that holds its files."""
    served = {
        "debian": rootfs.repository(),
        f"runc/v{programs.RUNC_VERSION}": _release("runc", programs.RUNC_VERSION, _runc),
        f"cni-plugins/v{CNI_VERSION}": _release("cni-plugins", CNI_VERSION, _cni_plugins),
    }
    for version in KUBERNETES_VERSIONS:
        served[f"kubernetes/release/v{version}/bin/linux/amd64"] = _release("kubernetes", version, _kubernetes)
    for version in programs.CONTAINERD_SUITES:
        served[f"containerd/v{version}"] = _release("containerd", version, _containerd)
    return served


def reset():
    """Make the lab's tree: directories of its own, with links into the cache."""
    machine.delete_tree(paths.FILES)
    for relative, source in releases().items():
        (paths.FILES / relative).mkdir(parents=True)
        for file in source.iterdir():
            (paths.FILES / relative / file.name).symlink_to(file)


def publish(relative, content):
    """Serve `content` (bytes or text) at a path, replacing a link rather than writing through it."""
    path = paths.FILES / relative.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _release(name, version, build):
    return cache.directory(f"release-{name}-{version}", lambda target: build(version, target))


def _kubernetes(version, target):
    for name in programs.NODE_PROGRAMS:
        (target / name).hardlink_to(programs.kubernetes(version) / name)
        (target / f"{name}.sha256").write_text(_digest(target / name))


def _containerd(version, target):
    archive = target / f"containerd-{version}-linux-amd64.tar.gz"
    _pack(programs.containerd(version), "bin", archive, ".sha256sum")


def _cni_plugins(version, target):
    _pack(programs.cni_plugins(version), ".", target / f"cni-plugins-linux-amd64-v{version}.tgz", ".sha256")


def _runc(_version, target):
    (target / "runc.amd64").hardlink_to(programs.runc() / "runc")
    checksums = RUNC_CHECKSUMS.format(digest=_digest(target / "runc.amd64"), other="0" * 64)
    (target / "runc.sha256sum").write_text(checksums)


def _pack(directory, prefix, archive, checksum_suffix):
    def owned_by_builder(member):
        member.uid = member.gid = BUILDER_ID
        member.uname = member.gname = "runner"
        return member

    with tarfile.open(archive, "w:gz", compresslevel=1, format=tarfile.GNU_FORMAT) as tar:
        tar.add(directory, prefix, filter=owned_by_builder)
    archive.with_name(archive.name + checksum_suffix).write_text(f"{_digest(archive)}  {archive.name}\n")


def _digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()
