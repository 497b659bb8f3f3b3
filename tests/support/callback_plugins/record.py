"""Appends each task's result to the file named by RECORD_PATH, as a line of JSON."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    def _record(self, result, **_):
        task, host = (getattr(result, name, None) or getattr(result, f"_{name}") for name in ("task", "host"))
        values = result.result if hasattr(result, "result") else result._result
        entry = {"host": host.get_name(), "task": task.name, "result": dict(values)}
        with open(os.environ["RECORD_PATH"], "a") as stream:
            stream.write(json.dumps(entry, default=str) + "\n")

    v2_runner_on_ok = v2_runner_on_failed = _record
