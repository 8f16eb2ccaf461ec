"""Whatever the env files say, tfci's variables are those that plain bash computes."""

import os
import shlex
import subprocess

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tfci.config.compose import compose
from tfci.config.project import Project
from tfci.util.errors import UsageError
from tfci.util.masking import Secrets

NAMES = ["TFCI_A", "TFCI_B_ARGS", "TFCI_C", "PLAIN", "lower"]
ENVS = ["e0", "e1", "e2", "e3"]

# The steps that upstream's setup.sh takes, with no tracing.
PLAIN_BASH = """
set -e -o pipefail -o allexport
callers=$(for each in ${!TFCI_@}; do printf '%s=%q\\n' "$each" "${!each}"; done)
for each in ci_default ${TFCI//,/ }; do source "ci/envs/$each"; done
eval "$callers"
env -0 >&3
"""

FORMS = [
    "{a}={text}",
    "export {a}={text}",
    "declare -x {a}={text}",
    "{a}+={text}",
    '{a}="${a} "{text}',
    '{a}="${{{b}:-fallback}}"',
    ': "${{{a}:=assigned}}"',
    '{a}=$(printf %s "${b}" | tr a-z A-Z)',
    "{a}={text} {b}={text}",
    "{a}={text} true",
    "({a}={text})",
    "unset {a}",
    'if [[ -n "${b}" ]]; then {a}=yes; else {a}=no; fi',
    'case "${b}" in *a*) {a}=has;; *) {a}=lacks;; esac',
    'for {a} in 1 2; do {b}="${b}${a}"; done',
    "read -r {a} <<END\nfrom ${b}\nEND",
    'name={a}; printf -v "$name" %s {text}',
    "eval {a}=evaluated",
    "f() {{ local {b}=inner; {a}=${b}; }}; f",
    "false || {a}=$?",
    ": last; {a}=$_",
    "[[ ab =~ a(.) ]]; {a}=${{BASH_REMATCH[1]}}",
    '[[ -z "${b}" ]] && {a}=empty',
    '[[ -z "${b}" ]] || return 0',
    "echo printed; # {a}=comment",
    "source ci/envs/common",
    ". ci/envs/common {text}",
]

texts = st.text(" ab$'\"\\#=\n*é", max_size=6)
statements = st.builds(
    str.format,
    st.sampled_from(FORMS),
    a=st.sampled_from(NAMES),
    b=st.sampled_from(NAMES),
    text=texts.map(shlex.quote),
)
scripts = st.lists(statements, max_size=5).map("\n".join)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    files=st.fixed_dictionaries(dict.fromkeys(["ci_default", *ENVS], scripts)),
    selection=st.lists(st.sampled_from(["", *ENVS]), max_size=5).map(",".join),
    overrides=st.dictionaries(st.sampled_from(NAMES[:3]), texts, max_size=2),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_composition_equals_plain_bash(project, files, selection, overrides, line_end):
    files = files | {"common": 'TFCI_C="$TFCI_C+$#$1"\n'}
    project.write({f"ci/envs/{name}": text.encode() for name, text in files.items()})
    caller = {"PATH": os.environ["PATH"], **overrides}
    plain = subprocess.run(
        ["bash", "-c", f"exec 3>&1 >/dev/null\n{PLAIN_BASH}"],
        cwd=project.root,
        env=caller | {"TFCI": selection},
        capture_output=True,
    )
    exported = dict(pair.partition("=")[::2] for pair in plain.stdout.decode().split("\0"))
    expected = {name: exported[name] for name in [*NAMES, "name"] if name in exported}

    project.write(
        {f"ci/envs/{n}": text.replace("\n", line_end).encode() for n, text in files.items()}
    )
    try:
        config = compose(Project(project.root), selection, caller, Secrets())
    except UsageError:
        assert plain.returncode != 0
    else:
        assert plain.returncode == 0
        assert config.variables == expected
        assert all(config.origins[name][-1].value == value for name, value in expected.items())
