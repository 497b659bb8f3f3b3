"""The JSON Schema of what a parser takes.

A shape may take more than its parser, and never less. Most values may also be given as text, in any letter case, in
quotes or with a comment. So an enum, which editors offer, stands beside a pattern that takes those spellings.
Patterns keep to what Python and ECMAScript read alike.
"""

import re

from ansible_collections.baremetal.kube.plugins.module_utils import names
from ansible_collections.baremetal.kube.plugins.module_utils.versions import parse_version
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import (
    addons,
    api_server,
    kubelet_fields,
    kubelet_schema,
    parsers,
    structures,
    turns,
)

_PADDING = r"""[\s\uFEFF"']*"""
_COMMENT = r"(?:#[\s\S]*)?"
_ON, _OFF = ("true", "yes", "on"), ("false", "no", "off")
_ADDRESS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+"
_DIGITS = r"-?[0-9]+(?:\.0)?"
_NAME = r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?"


def ref(name):
    return {"$ref": f"#/definitions/{name}"}


def either(*shapes):
    """Any of these. A shape that is only a choice between others is merged in."""
    found = [each for shape in shapes for each in (shape["anyOf"] if list(shape) == ["anyOf"] else [shape])]
    return {"anyOf": [shape for number, shape in enumerate(found) if shape not in found[:number]]}


def given(shape):
    """That shape, or what cannot be judged before a run."""
    return either(shape, ref("deferred")) if shape else {}


def _text(pattern, expected):
    # patternErrorMessage is what yaml-language-server and VS Code show in place of the pattern.
    return {"type": "string", "pattern": pattern, "patternErrorMessage": f"Expected {expected}."}


def _spelled(pattern, expected):
    return _text(f"^{_PADDING}(?:{pattern}){_PADDING}{_COMMENT}$", expected)


def _words(*words):
    any_case = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", word) for word in words)
    return _spelled("|".join(any_case), f"one of {', '.join(words)}")


def _object(properties, *required):
    shape = {"type": "object", "properties": {key: given(item) for key, item in properties.items()}}
    return shape | {"additionalProperties": False} | ({"required": list(required)} if required else {})


# For the parsers that `parsers` makes, by the name and the arguments of their maker.


def matching(pattern, expected):
    """YAML makes a number of text that has only digits."""
    shape = _spelled(pattern, expected)
    takes_digits = any(re.fullmatch(pattern, "1" * length) for length in (1, 64))
    return either(shape, {"type": "integer"}) if takes_digits else shape


def integer(least, most):
    number = {"type": "integer", "minimum": least, "maximum": most}
    return either(number, _spelled(_DIGITS, f"a whole number from {least} to {most}"))


def choice(*choices):
    return either({"enum": list(choices)}, _words(*choices))


def url(*schemes):
    expected = f"a URL that begins with {' or '.join(f'{scheme}://' for scheme in schemes)}"
    start = "|".join("".join(f"[{letter}{letter.upper()}]" for letter in scheme) for scheme in schemes)
    return _spelled(f"(?:{start}):[!-~]*", expected)


def list_of(parse):
    return _list(of(parse))


def _list(entry):
    """One entry may stand for the list, and text may hold several."""
    if not entry:
        return {}
    return either({"type": "array", "items": given(either(entry, ref("entriesAsText")))}, entry, ref("entriesAsText"))


def mapping_of(parse_key, parse_value):
    maker, keys, _ = getattr(parse_key, "recipe", (None, (), {}))
    value, rules = given(of(parse_value)), {}
    if maker == "choice":
        rules = {"properties": dict.fromkeys(keys, value), "propertyNames": _words(*keys)}
    elif maker == "matching":
        rules = {"propertyNames": _spelled(*keys)}
    return _mapping(**rules, additionalProperties=value)


def _mapping(**rules):
    pairs = {"type": "array", "items": given(_text("=", "key=value"))}
    return either({"type": "object", **rules}, ref("mappingAsText"), pairs)


def record(**fields):
    return _record(fields)


def _record(fields, *required):
    return either(_object({key: of(parse) for key, parse in fields.items()}, *required), ref("mappingAsText"))


_MAKERS = {maker.__name__: maker for maker in (matching, integer, choice, url, list_of, mapping_of, record)}


# For the parsers with a syntax of their own.


def _fields(parse):
    return parse.recipe[2]


def _records(entry):
    return either({"type": "array", "items": given(entry)}, entry, ref("entriesAsText"))


def _kubelet_keys(path):
    """Editors offer the keys. Which of them a kubelet has depends on its version, so the plan judges that."""
    keys = kubelet_schema.INNER.get(path)
    return {"properties": {key: _kubelet_keys(f"{path}.{key}") for key in keys}} if keys else {}


def _kubelet_config():
    fields = kubelet_fields.FIELDS
    return _mapping(properties={name: given(of(fields[name])) | _kubelet_keys(name) for name in sorted(fields)})


def _pod_security():
    fields = _fields(api_server._pod_security)
    return either(_record(fields, "level"), of(fields["level"]))


def taints():
    effect = either({"enum": list(names.EFFECTS)}, _spelled("|".join(names.EFFECTS), "an effect"))
    line = _spelled(rf"[^:]*:\s*(?:{'|'.join(names.EFFECTS)})", f"key=value:Effect, with {' or '.join(names.EFFECTS)}")
    return _list(either(line, _object({"key": {"type": "string"}, "value": {}, "effect": effect}, "key", "effect")))


def addresses():
    return _list(of(parsers.address))


DEFINITIONS = {
    "deferred": {
        "$comment": "Unset, a Jinja expression, or a vaulted value.",
        "anyOf": [
            _text(rf"^{_PADDING}{_COMMENT}$|\{{[{{%#]|^\s*\$ANSIBLE_VAULT;", "a value of this variable's type"),
            {"type": "null"},
        ],
    },
    "switch": either(
        {"type": "boolean"}, _words(*_ON, *_OFF, "y", "n", "1", "0"), {"type": "integer", "minimum": 0, "maximum": 1}
    ),
    "seconds": integer(*parsers.seconds.recipe[1]),
    "integer": either({"type": "integer"}, _spelled(_DIGITS, "a whole number")),
    "version": _spelled(r"[vV]?[0-9]+\.[0-9]+\.[0-9]+", "all three parts of a version, such as 1.34.3"),
    "text": {"type": ["string", "integer"]},
    "entriesAsText": _text(rf"[,\n\r\[{{#]|^{_PADDING}-", "a list"),
    "mappingAsText": _text(r"""[:=\[{#]|^[\s\uFEFF"',-]*$""", "a mapping"),
}
_STRING, _DOCUMENT = {"type": "string"}, {"type": ["object", "array", "string"]}
_OWN = {
    parsers.switch: lambda: ref("switch"),
    parsers.seconds: lambda: ref("seconds"),
    kubelet_fields._integer: lambda: ref("integer"),
    parsers.mapping: _mapping,
    parsers.address: lambda: _spelled(_ADDRESS, "an IP address"),
    parsers.cidr: lambda: _spelled(rf"(?:{_ADDRESS})/\d+", "a CIDR, such as 10.244.0.0/16"),
    parsers.subnets: lambda: list_of(parsers.cidr),
    **dict.fromkeys((parsers.text, parsers.controller_path, parsers.host, parsers.endpoint), lambda: ref("text")),
    **dict.fromkeys((structures.certificate_san, addons.chart, turns.label_key), lambda: ref("text")),
    **dict.fromkeys((parsers.secret, structures.passphrase, structures.token), lambda: _STRING),
    **dict.fromkeys((parse_version, structures.kubernetes_version), lambda: ref("version")),
    **dict.fromkeys((structures.containerd_version, structures.cni_plugins_version), lambda: ref("version")),
    structures.node_name: lambda: matching(_NAME, "a name of lower-case letters, digits, dashes and dots"),
    structures.sha256: lambda: matching("(?:[Ss][Hh][Aa]256:)?[0-9A-Fa-f]{64}", "a SHA-256 hash of 64 digits"),
    structures.data_directory: lambda: of(parsers.node_path),
    structures.labels: lambda: _mapping(additionalProperties={"type": ["string", "integer", "boolean", "null"]}),
    structures.calendar: lambda: either({"enum": ["never"]}, {"type": ["string", "boolean"]}),
    structures.registries: lambda: of(structures._registries),
    structures._registry: lambda: of(structures._registry_fields),
    structures.external_etcd: lambda: _record(_fields(structures._etcd_fields), "endpoints"),
    api_server.encryption: lambda: either(choice("secretbox", "none"), {"const": False}, _words(*_OFF)),
    api_server.audit_policy: lambda: either({"enum": ["default", "none"]}, _DOCUMENT, {"type": "boolean"}),
    api_server.pod_security: _pod_security,
    api_server._file: lambda: of(api_server._file_fields),
    **dict.fromkeys((api_server.authentication, api_server._pod_patches, addons.manifests), lambda: _DOCUMENT),
    addons.values: lambda: {"type": ["object", "string"]},
    addons.releases: lambda: _records(_record(_fields(addons._release_fields), "name", "chart")),
    turns.gates: lambda: _records(_record(_fields(turns._fields), "api_version", "kind", "that")),
    turns.reboot: lambda: either(choice("always", "if_needed", "never"), {"type": "boolean"}),
    kubelet_fields.parse: _kubelet_config,
}


def of(parse):
    """A parser that is not known here may take anything."""
    if parse in _OWN:
        return _OWN[parse]()
    if hasattr(parse, "recipe"):
        maker, arguments, named = parse.recipe
        return _MAKERS[maker](*arguments, **named)
    return {}
