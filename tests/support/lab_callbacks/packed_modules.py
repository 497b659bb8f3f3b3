"""Lets the runs of one pytest process share their packed modules. Ansible packs each anew in every run."""

import hashlib
import os

from ansible import constants
from ansible.plugins.callback import CallbackBase
from ansible.release import __version__


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "packed_modules"

    def v2_playbook_on_start(self, playbook):
        shared, own = os.environ["PACKED_MODULES"], os.path.join(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache")
        # Some tests run as another user, or with another release of Ansible or of the collection.
        code = hashlib.sha256(repr([__version__, constants.COLLECTIONS_PATHS]).encode()).hexdigest()
        if os.access(shared, os.W_OK) and not os.path.lexists(own):
            os.makedirs(os.path.join(shared, code), exist_ok=True)
            os.symlink(os.path.join(shared, code), own)
