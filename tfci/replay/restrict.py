"""What a replay leaves out: secrets that it may not have, uploads, and credentials."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from tfci.inputs.editor import PlanEditor
from tfci.sandbox.docker.args import mount_source
from tfci.util.masking import Secrets, references_in, without_references

_UPLOAD_SWITCH = re.compile(r"TFCI_(ARTIFACT_\w+|\w*(UPLOAD|PUSH|PUBLISH)\w*)_ENABLE")
_CREDENTIALS = re.compile(
    r"(?i)/\.(aws|azure|boto|docker|gnupg|kube|netrc|pypirc|ssh)(/|$)|/(gcloud|gh)(/|$)"
    r"|credential|keystore|secret"
)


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

    def cleared(text: str) -> str:
        for reference in missing_in(text):
            text = text.replace(reference, "")
        return text

    steps = []
    for step in editor.steps:
        run, env = cleared(step.run), {name: cleared(value) for name, value in step.env.items()}
        given = {*available, *editor.variables, *editor.passed}
        for name in (name for name in step.secrets if name not in given):
            editor.drop(f"the secret {name}")
        kept = tuple(name for name in step.secrets if name in given)
        steps.append(replace(step, run=run, env=env, secrets=kept))
    editor.steps = tuple(steps)
    editor.services = tuple(
        replace(
            each,
            run=cleared(each.run),
            ready=cleared(each.ready),
            env={name: cleared(value) for name, value in each.env.items()},
        )
        for each in editor.services
    )


def drop_uploads(editor: PlanEditor) -> None:
    for name, value in list(editor.variables.items()):
        if _UPLOAD_SWITCH.fullmatch(name) and value in ("1", "auto"):
            editor.assign(name, "0")
            editor.drop(f"the upload that {name} turns on")
    for name in {n for step in editor.steps for n in step.env if _UPLOAD_SWITCH.fullmatch(n)}:
        editor.steps = tuple(
            replace(s, env=s.env | {name: "0"}) if name in s.env else s for s in editor.steps
        )
        editor.drop(f"the upload that {name} turns on")


def drop_credential_mounts(editor: PlanEditor) -> None:
    def edit(name: str, value: str) -> str | None:
        source = mount_source(name, value)
        if source and _CREDENTIALS.search(source):
            editor.drop(f"the mount of {source}, which is for credentials")
            return None
        return value

    editor.edit_docker_options(edit)
