"""Reads an archive of `diagnose`, and looks for secrets in it."""

import base64
import json
import tarfile


def members(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read().decode() for member in archive}


def manifest(path):
    return json.loads(members(path)["manifest.json"])


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def leaks(texts, secrets):
    """Return where twelve characters in a row of a secret stand, plain or in base64 at any alignment."""
    found = []
    for kind, secret in secrets.items():
        spellings = [secret, *(encoded("x" * shift + secret)[4:-4] for shift in range(3))]
        pieces = {text[at : at + 12] for text in spellings for at in range(len(text) - 11)} | {secret}
        for name, text in texts.items():
            if piece := next((piece for piece in pieces if piece in text), None):
                found.append((kind, name, next(line for line in text.splitlines() if piece in line)[:400]))
    return found
