"""What a service receives through real systemd is exactly what kubelet_envfile was given."""

import json
import random

UNIT = """\
[Service]
Type=oneshot
EnvironmentFile=/run/echo.env
ExecStart=/usr/bin/python3 /run/echo.py $FIRST $SECOND
"""
ECHO = """\
import json, os, sys
arguments = [os.fsencode(word).decode() for word in sys.argv[1:]]
with open("/run/echo.json", "w") as stream:
    json.dump({"arguments": arguments, "kept": os.environ["KEPT"]}, stream)
"""
# A first assignment to replace, and a last line that would swallow an appended one.
EXISTING = "# Kept\nFIRST='--old\n--older'\nKEPT=a b\\\n"

AWKWARD = [
    *[
        "",
        " ",
        "a  b",
        " a ",
        "it's",
        '"',
        "''",
        "a\"b'c",
        "\\",
        "a\\",
        "\\\\",
        '\\"',
        "\\n",
        "\\t",
        "\\u00e9",
    ],
    *["$", "$$", "$HOME", "${HOME}", "`id`", "%n", "%%", "#a", "a #b", ";", " ; ", "a=b", "--v=2", "*", "~"],
    *["memory.available<500Mi,nodefs.available<10%", "é 日本", "\u00a0", "\u2028"],
]


def by_name(prefix, values):
    return {f"{prefix}{number:03}": value for number, value in enumerate(values)}


def test_service_receives_exactly_the_values(lab, tmp_path):
    choose = random.Random(1)
    seeded = ["".join(choose.choices(" \"'\\$`#;%=nté", k=choose.randrange(12))) for _ in range(500)]
    variables = {"FIRST": by_name("awkward", AWKWARD), "SECOND": by_name("seeded", seeded)}
    variables["FIRST"]["manifest-url-header"] = "X-A:a hunter2"
    common = {"path": "/run/echo.env", "resolv_conf": "omit"}
    tasks = [
        {"baremetal.kube.kubelet_envfile": {**common, "variable": variable, "extra_args": extra_args}}
        for variable, extra_args in variables.items()
    ]
    play = {"hosts": "w1", "gather_facts": False, "become": True, "tasks": tasks * 2}
    (tmp_path / "play.yml").write_text(json.dumps([play]))

    lab.hosts(control_planes=0, workers=1)
    files = {"/run/systemd/system/echo.service": UNIT, "/run/echo.py": ECHO, "/run/echo.env": EXISTING}
    for path, content in files.items():
        lab.exec("w1", "tee", path, input=content)
    # The second pair of tasks finds nothing to change.
    assert "changed=2" in lab.run("ansible-playbook", tmp_path / "play.yml").stdout

    script = "systemctl daemon-reload; systemctl start echo.service; cat /run/echo.json"
    received = json.loads(lab.exec("w1", "sh", "-ec", script).stdout)
    given = [f"--{name}={value}" for extra_args in variables.values() for name, value in extra_args.items()]
    assert received == {"arguments": given, "kept": "a b"}
    journal = lab.exec("w1", "journalctl", "--no-pager", "--all").stdout
    assert ("kubelet_envfile" in journal, "hunter2" in journal) == (True, False)
