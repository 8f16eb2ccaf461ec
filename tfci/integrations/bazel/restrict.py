"""Dropping remote services from a replay's variables. policy.py stops what else turns them on."""

import re
from collections.abc import Iterator, Sequence

from tfci.inputs.editor import PlanEditor

_TAKES_A_VALUE = r"config|remote_executor|bes_(?!lifecycle|check)\w+|google_credentials"
_REMOTE_OPTION = re.compile(
    r"--(remote_executor=.+|bes_\w+=.+|google_credentials=.+|config=rbe([_-].*)?"
    r"|(google_default_credentials|remote_upload_local_results)(=(true|yes|1))?)"
)
_PUBLIC_CACHE_PUSH = re.compile(r"(--config=tf_public_(?:\w+_)?cache)_push")


def drop_remote_options(editor: PlanEditor, name: str, value: str) -> None:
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
