"""Writing container images straight into docker-registry's storage."""

import hashlib
import io
import json
import tarfile
from pathlib import Path, PurePosixPath

MEDIA_TYPE = "application/vnd.oci.image"


class Link(str):
    """The target of a symbolic link in a layer."""


class Storage:
    def __init__(self, root):
        self._root = root / "docker/registry/v2"

    def layer(self, files):
        """Store an uncompressed layer of {path: Path to copy, text or Link}. Return its descriptor."""
        buffer = io.BytesIO()
        parents = {str(parent) for path in files for parent in PurePosixPath(path).parents} - {"."}
        with tarfile.open(fileobj=buffer, mode="w") as tar:
            for path in sorted({*parents, *files}):
                member, source, content = tarfile.TarInfo(path), files.get(path), b""
                member.mode = 0o1777 if path == "tmp" else 0o755
                if source is None:
                    member.type = tarfile.DIRTYPE
                elif isinstance(source, Link):
                    member.type, member.linkname = tarfile.SYMTYPE, source
                else:
                    content = source.read_bytes() if isinstance(source, Path) else source.encode()
                    member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        return self._blob(buffer.getvalue(), "layer.v1.tar")

    def image(self, reference, layers, **settings):
        """Store the image NAME:TAG. `settings` are OCI config fields, such as Entrypoint."""
        name, tag = reference.split(":")
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"], **settings},
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{MEDIA_TYPE}.manifest.v1+json",
            "config": self._blob(json.dumps(config).encode(), "config.v1+json"),
            "layers": layers,
        }
        digest = self._blob(json.dumps(manifest).encode(), "manifest.v1+json")["digest"]
        links = {f"_layers/{blob['digest']}": blob["digest"] for blob in (manifest["config"], *layers)}
        links |= {f"_manifests/revisions/{digest}": digest, f"_manifests/tags/{tag}/current": digest}
        for path, target in links.items():
            self._write(f"repositories/{name}/{path.replace(':', '/')}/link", target.encode())

    def _blob(self, content, kind):
        digest = hashlib.sha256(content).hexdigest()
        self._write(f"blobs/sha256/{digest[:2]}/{digest}/data", content)
        return {"mediaType": f"{MEDIA_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    def _write(self, relative, content):
        path = self._root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
