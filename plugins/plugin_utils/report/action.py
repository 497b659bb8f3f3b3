"""Publishes a report in its three forms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.utils.display import Display

from ..action import ControllerAction, Result
from . import table


class ReportAction(ControllerAction):
    def publish(self, report: Mapping[str, Any], lines: Sequence[str]) -> Result:
        """The file is the run's output, as the table is: it is written in check mode too, and is no change."""
        Display().display(self.redact("\n".join(lines)))
        if self.settings.report_path:
            table.store(self.settings.report_path, report)
        statistics = {"data": {"kube_report": report}, "per_host": False, "aggregate": False}
        return {"changed": False, "report": report, "ansible_stats": statistics}
