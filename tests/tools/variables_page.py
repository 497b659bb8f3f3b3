"""docs/variables.md, from the roles' argument specs."""

from tools import specs
from tools.specs import CHECKOUT

PAGE = CHECKOUT / "docs/variables.md"


def page():
    lines = ["# Variables", "", "`make docs` writes this page from the roles' argument specs."]
    for role, spec in specs.by_role().items():
        if spec["options"]:
            lines += ["", f"## {role}", "", specs.markdown(spec), "", *specs.table(spec["options"])]
    return "\n".join(lines) + "\n"
