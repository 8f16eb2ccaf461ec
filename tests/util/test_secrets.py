"""Secrets reach the steps that may have them, and nothing that is written or shown."""

import base64
import os
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import WAIT_FOR_GO, command_lines, files_containing, finish, wait_until

from tfci.config.compose import Config
from tfci.util.masking import Secrets
from tfci.util.secrets import is_secret, secrets_within
from tfci.util.stream_mask import StreamMask

TOKEN = "t0ken-" + os.urandom(8).hex()
SIGNING = "s1gn-" + os.urandom(8).hex()


def test_secrets_appear_in_no_log_record_or_process_list(anywhere, tmp_path):
    anywhere.write({"ci/envs/a": 'echo "$API_TOKEN"\nTFCI_BAZEL_COMMON_ARGS="--x=$API_TOKEN --y"'})
    hold = f"touch up; {WAIT_FOR_GO}"
    first = {
        "run": f'echo "$SIGNER $TFCI_BAZEL_COMMON_ARGS ${{#SIGNER}}"; {hold}',
        "secrets": ["SIGNER"],
    }
    anywhere.jobs(j={"steps": [first, 'echo "${SIGNER-none} $PATH"'], "pass_env": ["SIGNER"]})
    process = anywhere.start("run", "--json", "j", TFCI="a", API_TOKEN=TOKEN, SIGNER=SIGNING)
    wait_until((anywhere.root / "up").exists)
    processes = "\n".join(command_lines())
    (anywhere.root / "go").touch()
    result = finish(process)

    assert result.json["variables"]["TFCI_BAZEL_COMMON_ARGS"] == "--x=<secret:API_TOKEN> --y"
    one, two = anywhere.log().splitlines()
    assert one == f"<secret:SIGNER> --x=<secret:API_TOKEN> --y {len(SIGNING)}"
    assert two.startswith("none /")
    assert "secret:" not in two
    for secret in (TOKEN, SIGNING):
        assert secret not in result.out + result.err + processes
        assert files_containing(secret, tmp_path) == []


@pytest.mark.parametrize("ending", ["", "exit 1"])
def test_a_secret_that_an_env_sets_is_masked_also_in_errors(project, ending):
    project.write({"ci/envs/a": f"set -x\nDB_PASSWORD={TOKEN}\nDB_PASSWORD=\n{ending}"})
    result = project.tfci("env", "--json", TFCI="a")
    assert "DB_PASSWORD=<secret:DB_PASSWORD>" in result.err
    assert TOKEN not in result.out + result.err


def test_a_secret_inside_a_command_is_masked_but_reaches_the_program(project):
    record = project.run("--", "bash", "-c", "echo ${#1}", "-", f"--api-key={TOKEN}")
    assert record["steps"][0]["run"].endswith("--api-key=<secret:API_KEY>")
    assert project.log() == f"{len(TOKEN) + 10}\n"


def test_a_short_declared_secret_is_masked_and_harms_no_setting(project):
    project.jobs(j=[{"run": "echo pin $PIN, $TFCI_IDLE_SECONDS", "secrets": ["PIN"]}])
    project.run("j", PIN="1", TFCI_IDLE_SECONDS="10")
    assert project.log() == "pin <secret:PIN>, <secret:PIN>0\n"


def test_text_that_looks_like_a_reference_is_not_refilled(project):
    title = "<secret:API_TOKEN> <secret:>"
    project.run("--pass-env=T", "--", "bash", "-c", 'echo "$T" >seen', T=title, API_TOKEN=TOKEN)
    assert (project.root / "seen").read_text() == f"{title}\n"


def test_a_missing_secret_warns(project):
    (warning,) = project.jobs(j=[{"run": "true", "secrets": ["PIN"]}]).run("j")["warnings"]
    assert "the secret PIN, which is not set" in warning


@pytest.mark.parametrize(
    "name",
    ["GITHUB_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "SIGNING_KEY", "x-cache-api-key"],
)
def test_names_that_are_secret(name):
    assert is_secret(name, "abc123xyz")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PATH", "/usr/bin:/bin"),
        ("OLDPWD", "/some/where"),
        ("SSH_AUTH_SOCK", "/run/agent"),
        ("TOKENIZERS_PARALLELISM", "something"),
        ("GIT_AUTHOR_NAME", "Somebody"),
        ("KEYBOARD", "dvorak"),
        ("CACHE_KEY", "linux-x86"),
        ("API_TOKEN_FILE", "token.txt"),
        ("USE_TOKEN", "true"),
        ("USE_TOKEN", "disabled"),
        ("APP_CREDENTIALS", "/etc/passwd"),
    ],
)
def test_names_and_values_that_stay_readable(name, value):
    assert not is_secret(name, value)


@pytest.mark.parametrize(
    "text",
    [
        "https://user:abc123xyz@mirror.example/x",
        "--remote_header=x-cache-api-key=abc123xyz --other",
        "--test_env=API_TOKEN=abc123xyz",
        "-e DB_PASSWORD=abc123xyz -e A=b",
        "curl -H 'Authorization: Bearer abc123xyz'",
        "upload --password abc123xyz dist",
    ],
)
def test_secrets_are_found_inside_values(text):
    assert [value for _, value in secrets_within(text)] == ["abc123xyz"]


def test_usual_encodings_and_single_lines_are_masked():
    secrets = Secrets()
    secrets.add("A", 'pa$s"w/rd')
    secrets.add("B", "first-line\nsecond-line\n")
    encoded = base64.b64encode(b'pa$s"w/rd\n').decode()
    for printed in (r"pa\$s\"w/rd", "pa%24s%22w%2Frd", r"pa$s\"w/rd", encoded, "second-line\r\n"):
        assert secrets.mask(printed).startswith("<secret:")
        assert secrets.refill(secrets.mask(printed)) == printed


@given(
    values=st.lists(st.text("xyz", min_size=1, max_size=5), min_size=1, max_size=3),
    pieces=st.lists(st.text("xyz ", max_size=6), max_size=8),
)
def test_masking_a_stream_does_not_depend_on_how_it_is_cut(values, pieces):
    secrets = Secrets()
    for value in values:
        secrets.add("S", value)
    stream = secrets.stream()
    masked = b"".join(stream.feed(piece.encode()) for piece in pieces) + stream.feed(b"", last=True)
    assert masked.decode() == secrets.mask("".join(pieces))
    assert not any(value in masked.decode() for value in values)
    assert secrets.refill(masked.decode()) == "".join(pieces)


@given(
    values=st.sets(st.text("xy", min_size=1, max_size=4), min_size=1, max_size=5),
    text=st.text("xy ", max_size=30),
)
def test_of_overlapping_secrets_the_leftmost_wins_and_then_the_longest(values, text):
    mask = StreamMask({value.encode(): f"<{value.upper()}>".encode() for value in values})
    any_value = "|".join(sorted(values, key=len, reverse=True))
    expected = re.sub(any_value, lambda match: f"<{match[0].upper()}>", text)
    assert mask.feed(text.encode(), last=True).decode() == expected


@given(
    values=st.lists(st.text("AB12c", min_size=6, max_size=12), min_size=6, max_size=12),
    text=st.text("AB12c ", max_size=40),
)
def test_a_big_chunk_is_masked_as_a_small_one_is(values, text):
    secrets, padding = Secrets(), "." * 20_000
    for value in values:
        secrets.add("S", value)
    text += " ".join(values[::2])
    assert secrets.mask(padding + text) == padding + secrets.mask(text)


def test_a_config_does_not_show_its_secrets():
    assert "hidden" not in repr(Config((), {}, {"A": "hidden"}, {}, (), ""))


PRINTERS = [
    """printf '%q\\n' "$KEY\"""",
    """LC_ALL=C bash -c 'printf "%q\\n" "$KEY"'""",
    'echo "${KEY@Q}"; declare -p KEY; (set -x; : "$KEY")',
    "$PY 'print(quote(k), quote(k, safe=str()), quote_plus(k), urlencode(dict(key=k)))'",
    "$PY 'print(json.dumps(k), repr(k), ascii(k), k.encode(), shlex.quote(k), html.escape(k))'",
]


@pytest.mark.parametrize("middle", ["/+ ", "'", "\"'\\$", "é ü", "\n", "\t'é", "#~=~&<,", "\x1b"])
def test_a_secret_is_masked_as_the_usual_tools_print_it(project, middle):
    imports = "import html, json, os, shlex; from urllib.parse import *; k = os.environ['KEY']"
    project.write({"py": f'#!/bin/bash\nexec {sys.executable} -c "{imports}; $1"\n'})
    project.jobs(j=[{"run": each.replace("$PY", "./py"), "secrets": ["KEY"]} for each in PRINTERS])
    project.run("j", KEY=f"HEAD{middle}TAIL")
    assert project.log().count("<secret:KEY") == 15, project.log()
    assert not re.search("HEAD|TAIL", project.log())


def test_a_secret_is_masked_in_every_text_of_a_record(project, tmp_path):
    step = """
        cd "$TFCI_OUTPUT_DIR"; touch "for-$API_TOKEN" "$TFCI_GIT_DIR/new-$API_TOKEN"
        echo "<testsuite name='$API_TOKEN'><testcase classname='$API_TOKEN' name='a[$API_TOKEN]'>
          <failure message='$API_TOKEN'>$API_TOKEN</failure></testcase>
          <testcase name='b'><skipped message='$API_TOKEN'/></testcase></testsuite>" >junit.xml
    """
    project.jobs(j={"steps": [step], "reports": ["junit.xml"], "pass_env": ["API_TOKEN"]})
    project.commit(f"Use {TOKEN}")
    project.git("checkout", "--quiet", "-b", f"try-{TOKEN}")
    result = project.tfci("run", "j", "--json", API_TOKEN=TOKEN)
    assert (len(result.json["tests"]), len(result.json["artifacts"])) == (2, 1)
    assert TOKEN not in result.out + result.err
    assert files_containing(TOKEN, project.state) == []
