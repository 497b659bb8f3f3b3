"""The nodes of a workflow that plans, waits for an approval, and applies that plan."""

from __future__ import annotations

from .objects import Object, Objects

# AWX gives a job the artifacts of those before it under their own names, and evaluates Jinja only in the extra
# variables of a job template. So the template renames the report, and the workflow tells it when to.
WORKFLOW_VARIABLES = {"awx_kit_needs_plan": True}
TEMPLATE_VARIABLES = {
    "kube_approved_plan": (
        "{{ kube_report | default(undef('The check job of this workflow left no artifact kube_report.'), true)"
        " if awx_kit_needs_plan is defined and not ansible_check_mode else '' }}"
    )
}


def converge_nodes(objects: Objects, workflow: Object, template: Object, approval_timeout: int) -> None:
    """A node with no parent starts at once. So the nodes are linked while empty, and `apply` gets its job last."""
    nodes = plan, approval, apply = [
        objects.ensure(
            "workflow_job_template_nodes",
            f"node {step!r} of {workflow.label}",
            {"workflow_job_template": workflow.id, "identifier": step},
            {},
        )
        for step in ("plan", "approval", "apply")
    ]
    # AWX refuses a second link between two nodes, and a cycle, so wrong links go first.
    chain: dict[Object, list[Object]] = {plan: [approval], approval: [apply], apply: []}
    for node, children in chain.items():
        objects.unlink(node, "always_nodes", nodes)
        objects.unlink(node, "failure_nodes", nodes)
        objects.unlink(node, "success_nodes", [other for other in nodes if other not in children])
    for node, children in chain.items():
        objects.link(node, "success_nodes", children)

    objects.update(plan, {"unified_job_template": template.id, "job_type": "check"})
    _converge_approval(objects, approval, f"Apply the plan of {template.label}?", approval_timeout)
    objects.update(apply, {"unified_job_template": template.id, "job_type": "run"})


def _converge_approval(objects: Objects, node: Object, question: str, timeout: int) -> None:
    fields = {"name": question, "description": "The plan is at the end of the first job's output.", "timeout": timeout}
    label = f"the question of {node.label}"
    held = node.fields.get("summary_fields", {}).get("unified_job_template", {})
    if held.get("unified_job_type") == "workflow_approval":
        present = objects.client.request("GET", f"workflow_approval_templates/{held['id']}/")
        objects.update(Object("workflow_approval_templates", label, present), fields)
    else:
        objects.post(f"create {label}", f"{node.path}create_approval_template/", fields)
