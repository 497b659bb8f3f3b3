"""Lets the runs of one pytest process share the collection's bytecode. Ansible compiles it anew in every run."""

import hashlib
import marshal
import os
import sys
from pathlib import Path

from ansible.plugins.callback import CallbackBase
from ansible.utils.collection_loader import _collection_finder


def _compile(source, filename, **options):
    key = hashlib.sha256(repr([sys.version, filename, source]).encode()).hexdigest()
    path = Path(os.environ["PACKED_MODULES"], f"{key}.code")
    if not path.exists():
        part = path.with_suffix(f".{os.getpid()}")
        part.write_bytes(marshal.dumps(compile(source, filename, **options)))
        part.replace(path)
    return marshal.loads(path.read_bytes())


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "compiled_code"

    def v2_playbook_on_start(self, playbook):
        # Some tests run as another user.
        if os.access(os.environ["PACKED_MODULES"], os.W_OK):
            _collection_finder.compile = _compile
