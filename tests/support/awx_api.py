"""A stand-in for AWX's REST API on loopback, with the fields and the refusals of AWX 24.6's serializers and views.

It is stricter in one way: AWX passes over a field or a filter that it does not know, and this refuses it.
"""

import contextlib
import copy
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from labkit.shell import call

TOKEN = "Zq81vKx0pLm3Tt7RbN5cYw2HdJ9sAe"

_NAMED = {"name": "", "description": ""}
_OWNED = {**_NAMED, "organization": None}
_LAUNCHED = {**_OWNED, "inventory": None, "extra_vars": "", "survey_enabled": False, "ask_limit_on_launch": False}
_ASKS = ("ask_job_type_on_launch", "ask_credential_on_launch", "ask_variables_on_launch")
FIELDS = {
    "organizations": _NAMED,
    "inventories": _OWNED,
    "credentials": {**_OWNED, "credential_type": None, "credential_type__kind": "ssh", "inputs": {}},
    "credential_types": {**_NAMED, "kind": "", "inputs": {}, "injectors": {}},
    "execution_environments": {**_OWNED, "image": "", "credential": None, "pull": ""},
    "projects": {
        **_OWNED,
        "scm_type": "",
        "scm_url": "",
        "scm_branch": "",
        "scm_update_on_launch": False,
        "credential": None,
    },
    "project_updates": {"project": None, "job_type": "check", "status": "pending"},
    "job_templates": {
        **_LAUNCHED,
        **dict.fromkeys(_ASKS, False),
        "project": None,
        "playbook": "",
        "execution_environment": None,
        "job_type": "run",
        "diff_mode": False,
        "job_slice_count": 1,
        "forks": 0,
    },
    "workflow_job_templates": _LAUNCHED,
    "workflow_job_template_nodes": dict.fromkeys(
        ("workflow_job_template", "identifier", "unified_job_template", "job_type")
    ),
    "workflow_approval_templates": {**_NAMED, "timeout": 0},
    "schedules": {**_NAMED, "unified_job_template": None, "rrule": "", "extra_data": {}, "enabled": True},
}
_REFERENCES = ("organization", "inventory", "project", "credential", "execution_environment", "workflow_job_template")
EDGES = ("success_nodes", "failure_nodes", "always_nodes")
_RELATIONS = {"job_templates": ["credentials"], "workflow_job_template_nodes": EDGES}
_ANSWERS = {"text": str, "integer": int, "multiplechoice": str, "multiselect": list}
_PLAY = re.compile(r"^[ -]*(hosts|(ansible\.builtin\.)?import_playbook):", re.MULTILINE)


class Refused(Exception):
    def __init__(self, detail, status=400):
        super().__init__(detail)
        self.status = status


def require(condition, detail):
    if not condition:
        raise Refused(detail)


class Awx:
    """It starts with an organization, the inventory `lab` and the machine credential `ssh`."""

    def __init__(self, directory):
        self.directory = directory
        self.objects, self.links, self.surveys = {}, set(), {}
        self.writes = []
        self.writes_allowed = None
        self.prefix = "/api/"
        # None for a user who may not read them.
        self.settings = {"ALLOW_JINJA_IN_EXTRA_VARS": "template"}
        self._ids = itertools.count(1)
        self.organization = self.add("organizations", name="Default")["id"]
        self.add("inventories", name="lab", organization=self.organization)
        self.add("credentials", name="ssh", credential_type="machine", organization=self.organization)

    def add(self, collection, /, **fields):
        number = next(self._ids)
        self.objects[number] = {**copy.deepcopy(FIELDS[collection]), **fields, "id": number, "type": collection}
        return self.objects[number]

    def all(self, collection, /, **filters):
        found = [each for each in self.objects.values() if each["type"] == collection]
        return [each for each in found if all(str(each[name]) == str(value) for name, value in filters.items())]

    def one(self, collection, /, **filters):
        (found,) = self.all(collection, **filters)
        return found

    def linked(self, parent, relation):
        return [self.objects[child] for *key, child in sorted(self.links) if key == [parent["id"], relation]]

    def clone(self, project):
        return self.directory / f"project-{project['id']}"

    def check_answers(self, template, answers):
        """Refuse what AWX refuses of a launch or a schedule."""
        questions = {question["variable"]: question for question in self.surveys[template["id"]]["spec"]}
        require(template["survey_enabled"] and answers.keys() <= questions.keys(), "Variables are not allowed.")
        for variable, question in questions.items():
            require(variable in answers or not question["required"], f"'{variable}' value missing")
            if variable in answers:
                _check_answer(question, answers[variable])

    @contextlib.contextmanager
    def serving(self, tls=None):
        """Yield the environment in which the loader finds this server."""
        with HTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.awx = self
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
                yield {"CONTROLLER_HOST": url, "CONTROLLER_OAUTH_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
            finally:
                server.shutdown()

    def answer(self, method, path, query, body):
        if path == f"{self.prefix}v2/settings/jobs/":
            if self.settings is None:
                raise Refused("You do not have permission to perform this action.", 403)
            return self.settings
        if path == f"{self.prefix}v2/schedules/preview/":
            return _check_rrule(body["rrule"])
        found = re.fullmatch(self.prefix + r"v2/(\w+)/(?:(\d+)/(?:(\w+)/)?)?", path)
        if not found or found[1] not in FIELDS:
            raise Refused("Not found.", 404)
        collection, number, relation = found.groups()
        if method != "GET":
            if len(self.writes) == self.writes_allowed:
                raise Refused("Service unavailable.", 503)
            self.writes.append((method, path))
        if not number:
            return self._list(collection, query) if method == "GET" else self._save(collection, None, body)
        target = self.one(collection, id=number)
        if not relation:
            return self._shown(target) if method == "GET" else self._save(collection, target, body)
        if relation in _RELATIONS.get(collection, ()):
            return {"results": self.linked(target, relation)} if method == "GET" else self._link(target, relation, body)
        return getattr(self, f"_{method.lower()}_{relation}")(target, query if method == "GET" else body)

    def _shown(self, target):
        held = self.objects.get(target.get("unified_job_template"))
        job_type = held and held["type"].removesuffix("_templates")
        summary = {"unified_job_template": {"id": held["id"], "unified_job_type": job_type}} if held else {}
        return {**target, "summary_fields": summary}

    def _list(self, collection, query):
        size, newest_first = int(query.pop("page_size", 25)), query.pop("order_by", "id") == "-id"
        require(query.keys() <= FIELDS[collection].keys(), f"Invalid field name in {query}.")
        found = self.all(collection, **query)[:: -1 if newest_first else 1]
        return {"results": [self._shown(each) for each in found[:size]]}

    def _save(self, collection, target, body):
        require(body.keys() <= FIELDS[collection].keys(), f"Unknown fields: {body.keys() - FIELDS[collection].keys()}")
        body = {name: value.strip() if isinstance(value, str) else value for name, value in body.items()}
        for name, value in body.items():
            default = FIELDS[collection][name]
            require(default is None or type(value) is type(default), f"{name} has the wrong type.")
            require(name not in (*_REFERENCES, "unified_job_template") or value in self.objects, f"Invalid {name}.")
        before = dict(target or FIELDS[collection])
        getattr(self, f"_check_{collection}", lambda _: None)(before | body)
        target = target or self.add(collection)
        target.update(body)
        if collection == "schedules":
            target["rrule"] = " ".join(target["rrule"].split())
        if collection == "projects" and any(before[name] != target[name] for name in ("scm_url", "scm_branch")):
            self._post_update(target, {})
        return self._shown(target)

    def _check_credential_types(self, fields):
        require(fields["kind"] in ("cloud", "net"), "Must be 'cloud' or 'net'.")
        require(fields["injectors"].keys() <= {"file", "env", "extra_vars"}, "Unknown injector.")
        for field in fields["inputs"]["fields"]:
            require(
                {"id", "label"} <= field.keys() <= {"id", "label", "type", "help_text", "secret", "multiline"}, field
            )
            field.setdefault("type", "string")
        known = {"tower", *(field["id"] for field in fields["inputs"]["fields"])}
        used = set(re.findall(r"{{ *(\w+)", json.dumps(fields["injectors"])))
        require(used and used <= known, "An injector uses an undefined field.")

    def _check_job_templates(self, fields):
        require(fields["inventory"], "You must either set a default value or ask to prompt on launch.")
        require(fields["playbook"] in self._get_playbooks(self.objects[fields["project"]], {}), "Playbook not found.")

    def _check_workflow_job_template_nodes(self, fields):
        template = self.objects.get(fields["unified_job_template"])
        if template and fields["job_type"] not in (None, template.get("job_type")):
            require(template["ask_job_type_on_launch"], "Field is not configured to prompt on launch.")

    def _check_schedules(self, fields):
        _check_rrule(fields["rrule"])
        self.check_answers(self.objects[fields["unified_job_template"]], fields["extra_data"])

    def _link(self, parent, relation, body):
        child = self.objects[body["id"]]
        if "disassociate" in body:
            return self.links.discard((parent["id"], relation, child["id"]))
        if relation == "credentials":
            types = [each["credential_type"] for each in self.linked(parent, relation)]
            require(child["credential_type"] not in types, "Cannot assign multiple credentials of one type.")
        else:
            require(all(child not in self.linked(parent, edge) for edge in EDGES), "Relationship not allowed.")
        return self.links.add((parent["id"], relation, child["id"]))

    def _get_playbooks(self, project, _):
        top = self.clone(project)
        found = [str(path.relative_to(top)) for path in top.rglob("*.yml") if _PLAY.search(path.read_text())]
        return [name for name in found if not re.search(r"(^|/)(roles/|tasks/|\.)", name)]

    def _get_survey_spec(self, template, _):
        return self.surveys.get(template["id"], {})

    def _post_survey_spec(self, template, survey):
        require(survey.keys() == {"name", "description", "spec"} and survey["spec"], "Invalid survey spec.")
        for question in survey["spec"]:
            require({"type", "question_name", "variable", "required"} <= question.keys(), question)
            if "default" in question:
                _check_answer(question, default_answer(question))
        self.surveys[template["id"]] = survey

    def _post_create_approval_template(self, node, body):
        approval = self._save("workflow_approval_templates", None, body)
        node["unified_job_template"] = approval["id"]
        return approval

    def _post_update(self, project, _):
        return self.add("project_updates", project=project["id"])

    def _get_project_updates(self, project, query):
        """A sync ends once it has been seen pending."""
        reply = self._list("project_updates", {**query, "project": project["id"]})
        for sync in self.all("project_updates", project=project["id"], status="pending"):
            call("rm", "--recursive", "--force", self.clone(project))
            branch = ["--branch", project["scm_branch"]] if project["scm_branch"] else []
            cloned = call("git", "clone", *branch, project["scm_url"], self.clone(project), check=False)
            sync["status"] = "failed" if cloned.returncode else "successful"
        return reply


def default_answer(question):
    """What the launch form is filled with."""
    return question["default"].splitlines() if question["type"] == "multiselect" else question["default"]


def _check_rrule(rule):
    require(re.match(r"DTSTART(:\d{8}T\d{6}Z|;TZID=\S+)\s+RRULE:\S*INTERVAL", rule), "Valid DTSTART required.")


def _check_answer(question, answer):
    require(type(answer) is _ANSWERS[question["type"]], f"{answer!r} has the wrong type for {question['variable']}.")
    if "choices" in question:
        require(set(answer if isinstance(answer, list) else [answer]) <= set(question["choices"]), "Not a choice.")
    else:
        size = answer if isinstance(answer, int) else len(answer)
        require(question.get("min", size) <= size <= question.get("max", size), "Too small or too large.")


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        try:
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                raise Refused("Authentication credentials were not provided.", 401)
            reply = self.server.awx.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
            status = 204 if reply is None else 200
        except Refused as refusal:
            status, reply = refusal.status, {"detail": str(refusal)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b"" if reply is None else json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = _handle

    def log_message(self, *_):
        pass
