"""Appends each task's result to the file named by RECORD_PATH, as a line of JSON.

With RECORD_KILL_AFTER, it kills its own process group after that many changes.
"""

import json
import os
import signal

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    changes = 0

    def _record(self, result, failed):
        task, host = (getattr(result, name, None) or getattr(result, f"_{name}") for name in ("task", "host"))
        values = result.result if hasattr(result, "result") else result._result
        entry = {"host": host.get_name(), "task": task.name, "failed": failed, "result": dict(values)}
        with open(os.environ["RECORD_PATH"], "a") as stream:
            stream.write(json.dumps(entry, default=str) + "\n")
        self.changes += bool(values.get("changed"))
        if str(self.changes) == os.environ.get("RECORD_KILL_AFTER"):
            os.killpg(0, signal.SIGKILL)

    def v2_runner_on_ok(self, result):
        self._record(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record(result, failed=True)
