"""The operator's own task files in a node's turn."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ansible.errors import AnsibleError
from ansible.playbook.block import Block
from ansible.playbook.helpers import load_list_of_blocks
from ansible.playbook.task_include import TaskInclude

from .. import slots
from ..action import Action
from ..report.journal import FOREIGN_TASK, Turn
from ..task import Result


def problems(action: Action) -> Iterator[str]:
    """Ansible ends the whole run, with no undo, at a file that it cannot parse. So it parses each now."""
    settings = action.settings
    for moment, files in (("before", settings.before_node_tasks), ("after", settings.after_node_tasks)):
        for path in files:
            if fault := _fault(action, path):
                yield f"kube_{moment}_node_tasks: {path} {fault}"


def _fault(action: Action, path: str) -> str | None:
    if not os.path.isfile(path):
        return "is not a file on the controller."
    try:
        tasks = action._loader.load_from_file(path)
        if not (isinstance(tasks, list) and tasks and all(isinstance(task, dict) for task in tasks)):
            return "is not a list of tasks."
        if any("hosts" in task for task in tasks):
            return "is a playbook. Give a file with only its tasks."
        play = action._task.get_play()
        # The tasks that it imports are found beside it.
        include = TaskInclude.load({"include_tasks": path}, Block(play), variable_manager=None, loader=action._loader)
        load_list_of_blocks(
            tasks,
            play,
            include.build_parent_block(),
            variable_manager=play.get_variable_manager(),
            loader=action._loader,
        )
    except AnsibleError as error:
        # The rest of the message quotes the file, which may hold secrets.
        return f"cannot be read as tasks: {str(error.message).splitlines()[0]}"
    return None


def begin(action: Action) -> Result:
    """Return the files of one moment. Whatever worked before them must be seen to work again."""
    moment, around = action.args["moment"], action.plan.around
    FOREIGN_TASK.add(f"kube_{moment}_node_tasks", action.host)
    if action.is_in_turn:
        slots.TURN.add(Turn("armed"), action.host)
    return {"files": around.before if moment == "before" else around.after}
