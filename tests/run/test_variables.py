"""Which variables reach a step, and that they arrive unchanged."""

import os
import shlex

from tfci.config.pass_env import BASE, CERTIFICATES, PROXIES

AWKWARD = {
    "NEWLINES": "a\n\nb\n",
    "QUOTES": "'\"\\ `id`",
    "DOLLAR": "$HOME ${X} $(id)",
    "HASH": "#a # b",
    "EQUALS": "=a=b",
    "SPACES": "  a  ",
    "EMPTY": "",
    "TEXT": "é\t\r✓",
    "LATIN_1": os.fsdecode(b"caf\xe9"),
}


def seen_by_a_step(project, *arguments, **env):
    printed = project.output_of("env -0", *arguments, **env)
    return dict(pair.partition("=")[::2] for pair in printed.split("\0")[:-1])


def test_an_undeclared_variable_never_reaches_a_step(anywhere):
    anywhere.commit()
    seen = seen_by_a_step(anywhere, UNDECLARED="x", BASH_ENV="/dev/null", TFCI="py311", TZ="CET")
    others = {name for name in seen if not name.startswith("TFCI_")} - {*PROXIES, *CERTIFICATES}
    assert others == {*BASE, "PWD", "SHLVL", "_"}
    assert (seen["TZ"], seen["TFCI_DOCKER_ENABLE"]) == ("UTC", "0")
    assert seen["TFCI_GIT_DIR"] == str(anywhere.root)
    assert seen["SOURCE_DATE_EPOCH"] == anywhere.git("log", "--format=%ct")
    assert seen["HOME"] != anywhere.env["HOME"]


def test_awkward_values_arrive_byte_for_byte(anywhere):
    lines = "".join(f"ENV_{name}={shlex.quote(value)}\n" for name, value in AWKWARD.items())
    anywhere.write({"ci/envs/awkward": os.fsencode(lines)})
    callers = {f"{kind}_{name}": v for kind in ("TFCI", "PASSED") for name, v in AWKWARD.items()}
    seen = seen_by_a_step(anywhere, "-e", "awkward", "--pass-env", "PASSED_*", **callers)
    record = anywhere.tfci("show", "--json").json
    recorded = record["variables"] | record["passed_env"]
    for kind in ("ENV", "TFCI", "PASSED"):
        assert {name: seen[f"{kind}_{name}"] for name in AWKWARD} == AWKWARD
        assert {name: recorded[f"{kind}_{name}"] for name in AWKWARD} == AWKWARD
    assert anywhere.tfci("show").code == 0


def test_pass_env_takes_globs_and_leaves_the_base_alone(project):
    project.write({"ci/jobs.yaml": "pass_env: [CI, 'H*']"})
    seen = seen_by_a_step(project, CI="true", HELLO="1", OTHER="2")
    assert (seen["CI"], seen["HELLO"], seen.get("OTHER")) == ("true", "1", None)
    assert seen["HOME"] != project.env["HOME"]


def test_proxy_and_certificate_settings_pass_but_are_not_recorded(anywhere, tmp_path):
    (tmp_path / "ca.pem").write_text("certificate\n")
    network = {"https_proxy": "http://127.0.0.1:9", "SSL_CERT_FILE": str(tmp_path / "ca.pem")}
    printed = anywhere.output_of('echo "$https_proxy"; cat "$SSL_CERT_FILE"', **network)
    assert printed == "http://127.0.0.1:9\ncertificate\n"
    assert "127.0.0.1:9" not in anywhere.tfci("show", "--json").out


def test_an_env_that_extends_path_extends_the_steps(anywhere):
    anywhere.write(
        {"ci/envs/a": "PATH=$TFCI_GIT_DIR/tools:$PATH", "tools/hi": "#!/bin/bash\necho hi"}
    )
    assert anywhere.output_of("hi | cat", TFCI="a") == "hi\n"


def test_a_script_that_mentions_a_dropped_variable_warns(project):
    script = "#!/bin/bash\n# it's $IN_COMMENT\nOWN=1\necho ${WANTED:-} $OWN $NOT_SET $PASSED\n"
    project.write({"a.sh": script})
    callers = dict.fromkeys(["IN_COMMENT", "OWN", "WANTED", "PASSED"], "1")
    (warning,) = project.run("a.sh", "--pass-env", "PASSED", **callers)["warnings"]
    assert warning.startswith("a.sh mentions $WANTED")
