"""What a replay leaves out: secrets that it may not have, uploads, and remote services.

Bazel's own policy (run/bazel_policy.py) stops what an rc file or a script turns on.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from tfci.inputs.editor import PlanEditor
from tfci.model.record import RemoteUse
from tfci.sandbox.docker.args import mount_source
from tfci.util.masking import Secrets, references_in, without_references

_UPLOAD_SWITCH = re.compile(r"TFCI_(ARTIFACT_\w+|\w*(UPLOAD|PUSH|PUBLISH)\w*)_ENABLE")
_TAKES_A_VALUE = r"config|remote_executor|bes_(?!lifecycle|check)\w+|google_credentials"
_REMOTE_OPTION = re.compile(
    r"--(remote_executor=.+|bes_\w+=.+|google_credentials=.+|config=rbe([_-].*)?"
    r"|(google_default_credentials|remote_upload_local_results)(=(true|yes|1))?)"
)
_PUBLIC_CACHE_PUSH = re.compile(r"(--config=tf_public_(?:\w+_)?cache)_push")
_CREDENTIALS = re.compile(
    r"(?i)/\.(aws|azure|boto|docker|gnupg|kube|netrc|pypirc|ssh)(/|$)|/(gcloud|gh)(/|$)"
    r"|credential|keystore|secret"
)
REMOTE_USES: dict[RemoteUse, str] = {
    "execution": "remote execution",
    "cache_writes": "writes to the remote cache",
    "event_upload": "the upload of build events",
}


def drop_secrets(editor: PlanEditor, secrets: Secrets, available: Collection[str]) -> None:
    """`available` names the variables that a step may take from the caller."""
    known = secrets.refillable()

    def missing_in(text: str) -> list[str]:
        missing = [each for each in references_in(text) if each not in known]
        for reference in missing:
            editor.drop(f"the secret {re.split('[:#>]', reference)[1]}")
        return missing

    for name, value in (editor.passed | editor.variables).items():
        if missing_in(value):
            editor.assign(name, without_references(value, known) or None)
    steps = []
    for step in editor.steps:
        run = step.run
        for reference in missing_in(run):
            run = run.replace(reference, "")
        given = {*available, *editor.variables, *editor.passed}
        for name in (name for name in step.secrets if name not in given):
            editor.drop(f"the secret {name}")
        steps.append(replace(step, run=run, secrets=tuple(n for n in step.secrets if n in given)))
    editor.steps = tuple(steps)


def drop_uploads(editor: PlanEditor, remote_uses: Sequence[RemoteUse]) -> None:
    for name, value in list(editor.variables.items()):
        if _UPLOAD_SWITCH.fullmatch(name) and value in ("1", "auto"):
            editor.assign(name, "0")
            editor.drop(f"the upload that {name} turns on")
        elif re.fullmatch(r"TFCI_BAZEL_\w+_ARGS", name):
            _drop_remote_options(editor, name, value)
    for use in remote_uses:
        editor.drop(REMOTE_USES[use])


def _drop_remote_options(editor: PlanEditor, name: str, value: str) -> None:
    kept = []
    for option, words in _bazel_options(value.split()):
        if push := _PUBLIC_CACHE_PUSH.fullmatch(option):
            kept.append(push[1])
        elif not _REMOTE_OPTION.fullmatch(option):
            kept += words
            continue
        editor.drop(f"{option} in {name}")
    if kept != value.split():
        editor.assign(name, " ".join(kept))


def _bazel_options(words: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each option as --name=value, and the words that it was written in."""
    remaining = iter(words)
    for word in remaining:
        if re.fullmatch(f"--({_TAKES_A_VALUE})", word) and (value := next(remaining, None)):
            yield f"{word}={value}", [word, value]
        else:
            yield word, [word]


def drop_credential_mounts(editor: PlanEditor) -> None:
    def edit(name: str, value: str) -> str | None:
        source = mount_source(name, value)
        if source and _CREDENTIALS.search(source):
            editor.drop(f"the mount of {source}, which is for credentials")
            return None
        return value

    editor.edit_docker_options(edit)
