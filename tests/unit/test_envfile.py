import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import envfile
from ansible_collections.baremetal.kube.plugins.module_utils.system import environment, resolver
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.modules.kubelet_envfile import ARGUMENT_SPEC
from hypothesis import given, settings
from hypothesis import strategies as st
from support import generated, systemd_model

seeded = settings(generated.seeded, max_examples=300)
values = st.text(st.sampled_from(" \"'\\$`#;%{}=nt") | st.characters(exclude_categories=["Cc", "Cs"]), max_size=12)
flag_lists = st.lists(values.map("--x={}".format), max_size=4)
files = st.lists(st.sampled_from(["A=", "B=", "\n", "\n", *"\r \t\"'\\#;$=x"]), max_size=20).map("".join)

ENCODED = {
    "plain": ("a,b=c", 'A="--x=a,b=c"'),
    "empty": ("", 'A="--x="'),
    "a space": ("a b", r'A="--x=\"a b\""'),
    "a backslash takes four": ("a\\t", r'A="--x=\"a\\\\t\""'),
    "a double quote": ('"', r'A="--x=\"\\\"\""'),
    "a single quote": ("it's", r'''A="--x=\"it's\""'''),
    "a dollar and a backtick": ("$a`", r'A="--x=\$a\`"'),
    "no Unicode escapes": ("é\u2028", 'A="--x=é\u2028"'),
}

NEW = 'A="--v=2"'
EDITED = {
    "other quoting means the same": ("A='--v=2' \n", "A='--v=2' \n"),
    "in place": ("# one\n  A=old\nB=1\n", f"# one\n  {NEW}\nB=1\n"),
    "the last assignment counts": ("A=--v=2\nA=\n", f"A=--v=2\n{NEW}\n"),
    "a value of several lines": ('A="--a \\\n  --b"\nB=1\n', f"{NEW}\nB=1\n"),
    "no final newline": ("B=1", f"B=1\n{NEW}\n"),
    "CRLF": ("B=1\r\n", f"B=1\r\n{NEW}\r\n"),
    "a last line that runs on": ("B=1\\\n", f"B=1\\\n\n{NEW}\n"),
    "inside another value": ("B='\nA=--v=2\n'\n", f"B='\nA=--v=2\n'\n{NEW}\n"),
    "systemd ignores export": ("export A=--v=2\n", f"export A=--v=2\n{NEW}\n"),
    "systemd keeps a BOM in the name": ("\ufeffA=--v=2\n", f"\ufeffA=--v=2\n{NEW}\n"),
    "old systemd continues a comment": ("# c\\\nA=--v=2\n", f"# c\\\nA=--v=2\n{NEW}\n"),
}


@pytest.mark.parametrize(("value", "line"), ENCODED.values(), ids=list(ENCODED))
def test_encoding(value, line):
    assert envfile.with_flags("", "A", [f"--x={value}"]) == line + "\n"


@pytest.mark.parametrize(("before", "after"), EDITED.values(), ids=list(EDITED))
def test_editing(before, after):
    assert envfile.with_flags(before, "A", ["--v=2"]) == after


def test_removal_takes_every_assignment():
    assert envfile.without_variable("# c\n A=1\r\nB=2 \nA='\n'", "A") == "# c\nB=2 \n"


@seeded
@given(flag_lists)
def test_service_receives_exactly_the_flags(flags):
    text = envfile.with_flags("", "A", flags)
    assert text.count("\n") == 1
    assert systemd_model.expand(systemd_model.read_file(text)["A"]) == flags


@seeded
@given(files, st.booleans())
def test_parsers_agree_with_the_model(text, comments_continue):
    assert environment.variables(text, comments_continue) == systemd_model.read_file(text, comments_continue)
    assert environment.split(text) == systemd_model.expand(text)


@seeded
@given(files, flag_lists)
def test_edit_loses_nothing_and_settles(before, flags):
    if any(assignment.unclosed for assignment in environment.assignments(before)):
        return
    if environment.variables(before, True) != environment.variables(before, False):
        return
    after = envfile.with_flags(before, "A", flags)
    assert envfile.with_flags(after, "A", flags) == after
    old, new = systemd_model.read_file(before), systemd_model.read_file(after)
    assert systemd_model.expand(new.pop("A")) == flags
    old.pop("A", None)
    assert new == old == systemd_model.read_file(envfile.without_variable(after, "A"))


class TestResolverChoice:
    @pytest.fixture
    def upstream(self, tmp_path, monkeypatch):
        path = tmp_path / "resolv.conf"
        path.touch()
        monkeypatch.setattr(resolver, "RESOLVED_FILE", str(path))
        monkeypatch.setattr(resolver, "resolved_running", lambda: True)
        return path

    def flags(self, upstream, **options):
        defaults = {name: spec.get("default") for name, spec in ARGUMENT_SPEC.items()}
        params = {**defaults, "path": str(upstream.with_name("env")), **options}
        return envfile.converge(params, Changes(check_mode=True))["flags"]

    def test_detected_and_overridable(self, upstream):
        assert self.flags(upstream) == [f"--resolv-conf={upstream}"]
        assert self.flags(upstream, resolv_conf="omit") == []
        assert self.flags(upstream, resolv_conf="/mine") == ["--resolv-conf=/mine"]

    def test_needs_the_file(self, upstream):
        upstream.unlink()
        assert self.flags(upstream) == []

    def test_needs_the_process(self, upstream, monkeypatch):
        monkeypatch.setattr(resolver, "resolved_running", lambda: False)
        assert self.flags(upstream) == []

    def test_detection_error_fails_unless_overridden(self, upstream, monkeypatch):
        def broken():
            raise KubeError("Cannot tell.")

        monkeypatch.setattr(resolver, "resolved_running", broken)
        with pytest.raises(KubeError, match=r"resolv_conf: Cannot tell\. Give omit"):
            self.flags(upstream)
        assert self.flags(upstream, resolv_conf="omit") == []
