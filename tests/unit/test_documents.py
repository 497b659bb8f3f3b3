import copy
import datetime
import json
import tomllib

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents import toml_text, yaml_text
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.patch import apply_operations, merge
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import MAX_TEXT, plain, same
from hypothesis import example, given
from hypothesis import strategies as st
from support.generated import json_values, seeded, toml_documents

YAML_READ = {
    "several documents, some empty": ("---\na: 1\n---\n# none\n---\nb: 2\n", [{"a": 1}, {"b": 2}]),
    "null alone": ("null", []),
    "JSON with tabs": ('{\n\t"a": 1\n}', [{"a": 1}]),
    "as Windows saves it": ("\ufeffa: |\r\n  b\r\n", [{"a": "b\n"}]),
    "dates stay text": ("a: 2026-01-02T03:04:05Z", [{"a": "2026-01-02T03:04:05Z"}]),
    "no numbers to base 60": ("[12:30, 2001:0:0:0:0:0:0:1]", [["12:30", "2001:0:0:0:0:0:0:1"]]),
    "an equals sign": ("a: =", [{"a": "="}]),
    "overriding a merged key is no repeat": (
        "a: {b: &b {<<: {x: 1}, x: 2}}\nc: {<<: *b}",
        [{"a": {"b": {"x": 2}}, "c": {"x": 2}}],
    ),
}
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
REFUSED = {
    "a repeated YAML key": (yaml_text.load, "a: 1\na: 2", "'a' on line 2 is given twice"),
    "a repeated JSON key": (yaml_text.load, '{"a": 1, "a": 2}', "'a' is given twice"),
    "tabs": (yaml_text.load, "a:\n\tb: 1", "line 2"),
    "indentation pasted from a web page": (yaml_text.load, "a:\n\xa0\xa0b: 1", "Line 2 has U.00A0"),
    "such a space after a key": (yaml_text.load, "a:\n  b:\xa01", "Line 2 has U.00A0"),
    "a Markdown fence": (toml_text.load, "```toml\na = 1\n```", "copied from Markdown"),
    "two documents for one": (yaml_text.load, "a: 1\n---\nb: 1", "2 YAML documents"),
    "a Python tag": (yaml_text.load, "!!python/name:os.getcwd", "not valid YAML"),
    "aliases that multiply": (yaml_text.load, ALIASES, "more than 100000 values"),
    "aliases of a long text": (yaml_text.load, f"[&a {'x' * 20000}{', *a' * 900}]", "characters, counting"),
    "a list that holds itself": (yaml_text.load, "&a [*a]", "more than 100000 values"),
    "deep YAML": (yaml_text.load, "[" * 5000, "32 levels"),
    "deep JSON": (yaml_text.load, "[" * 40 + "]" * 40, "32 levels"),
    "a huge number": (yaml_text.load, "0x" + "f" * 5000, "1024 bits"),
    "deep TOML": (toml_text.load, "a" + ".a" * 40 + " = 1", "32 levels"),
    "wide TOML": (toml_text.load, "a = [" + "1," * 100_001 + "]", "more than 100000 values"),
    "long text": (toml_text.load, "#" * (MAX_TEXT + 1), "longer than"),
    "broken TOML": (toml_text.load, "a = 1\nb = ", "not valid TOML.*line 2"),
    "null in TOML": (toml_text.dump, {"a": [None]}, "/a/0 is null"),
    "a number as TOML key": (toml_text.dump, {"a": {1: 2}}, "/a has a key that is not text"),
    "65 bits in TOML": (toml_text.dump, {"a": 2**63}, "64 bits"),
    "Latin-1 in TOML": (toml_text.dump, {"a": "caf\udce9"}, "not UTF-8"),
}


@pytest.mark.parametrize(("text", "expected"), YAML_READ.values(), ids=list(YAML_READ))
def test_yaml_is_read_as_kubernetes_reads_it(text, expected):
    assert yaml_text.load_all(text) == expected


@pytest.mark.parametrize(("convert", "value", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(convert, value, message):
    with pytest.raises(KubeError, match=message):
        convert(value)


@pytest.mark.parametrize("text", ["a: *hunter2", "a: !hunter2 b", "a: !hunter2!x b", "a: 'hunter2", "a: !!int hunter2"])
def test_a_yaml_error_quotes_no_value(text):
    with pytest.raises(KubeError) as caught:
        yaml_text.load(text)
    assert "hunter2" not in str(caught.value)


def test_every_string_and_ambiguous_key_is_quoted():
    assert yaml_text.dump_all([{"a": "b", "on": ["no"], "1e3": 1}]) == '---\na: "b"\n"on":\n- "no"\n"1e3": 1\n'


def test_commas_in_toml_text_are_no_values():
    assert toml_text.load(f"a = '{',' * 100_001}'") == {"a": "," * 100_001}


def test_plain_keeps_the_sign_of_zero():
    assert str(plain(-0.0)) == "-0.0"


@seeded
@given(st.lists(json_values.filter(lambda value: value is not None), max_size=2))
def test_yaml_round_trip(documents):
    text = yaml_text.dump_all(documents)
    assert same(list(yaml.safe_load_all(text)), documents)
    assert same(yaml_text.load_all(text), documents)


@seeded
@given(toml_documents)
@example({"escape": "\x1b\\e", "\x1b": {"when": datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)}})
@example({"t": [{"a": {"b": 1}, "c": 2}, {}], "mixed": [{"a": [{"b": 1}]}, 1], "last": 1.0})
def test_toml_round_trip(document):
    text = toml_text.dump(document)
    assert same(tomllib.loads(text), document)
    assert same(toml_text.load(text), document)


SYNTAX = [*"[]{}:,-=.#&*!|>?'\"\\ \n\t\0", "a", "1", "<<", "---", "!!int ", "!!set ", "!!binary ", "\\U", '"""', "T"]


@seeded
@given(st.lists(st.sampled_from(SYNTAX), max_size=12).map("".join))
@example('"\\UFFFFFFFF"')
@example("? [a]\n: b")
@example("!!int []")
@example("a = 2026-13-01")
@example("[a]\n[[a]]")
def test_readers_raise_only_their_own_error(text):
    for load in (yaml_text.load_all, toml_text.load):
        try:
            load(text)
        except KubeError:
            continue


@seeded
@given(json_values, json_values)
def test_a_merge_is_idempotent_and_leaves_its_input(document, patch):
    before = json.dumps([document, patch])
    once = merge(document, patch)
    assert same(merge(once, patch), once)
    assert json.dumps([document, patch]) == before


def pointers(value, path=""):
    yield path, value
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from pointers(child, f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}")


@seeded
@given(json_values, json_values)
@example({"-": [1]}, 2)
def test_operations_can_be_undone_at_every_place(document, other):
    before = copy.deepcopy(document)
    for path, value in pointers(document):
        operations = [
            {"op": "replace", "path": path, "value": other},
            {"op": "test", "path": path, "value": other},
            {"op": "move", "from": path, "path": path},
            {"op": "remove", "path": path},
            {"op": "add", "path": path, "value": value},
        ]
        assert same(apply_operations(document, operations), before)
    assert same(document, before)


PATHS = st.lists(st.sampled_from(["/a", "/0", "/1", "/-", "/-1", "/01", "/~", "/", "x"]), max_size=3).map("".join)
KINDS = st.sampled_from(["add", "remove", "replace", "move", "copy", "test"])
OPERATIONS = st.fixed_dictionaries({"op": KINDS, "path": PATHS, "from": PATHS, "value": json_values}) | json_values


@seeded
@given(st.lists(OPERATIONS, max_size=3))
def test_a_failed_operation_is_named_and_shows_no_value(operations):
    try:
        apply_operations({"a": ["hunter2", {"a": "hunter2"}]}, operations)
    except KubeError as error:
        message = str(error)
    else:
        return
    assert message.startswith("Operation ")
    assert "hunter2" not in message
