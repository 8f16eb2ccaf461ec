"""What the commands that replay have in common."""

import os
import re

from tfci.cli.consent import ConsentPrompt, parse_permissions
from tfci.cli.invocation import Invocation
from tfci.model.configured import VARIABLE_NAME
from tfci.replay.adapt import ReplayOptions
from tfci.replay.caller import Home
from tfci.replay.original import Original
from tfci.replay.replayer import Replayer
from tfci.util.errors import UsageError


def begin_replay(
    invocation: Invocation, wanted: str, *, here: bool = False, failed: bool = False
) -> tuple[Original, Replayer, ConsentPrompt]:
    options = invocation.options
    choices = ReplayOptions(
        here=here,
        failed=failed,
        settings=settings_of(invocation),
        commit=options.commit,
        job=options.job,
    )
    consent = consent_of(invocation, wanted)
    original = invocation.locator.original(wanted, options.job)
    replayer = Replayer(original, choices, home_of(invocation), invocation.reporter)
    for note in replayer.original.notes:
        invocation.console.notice(note)
    return original, replayer, consent


def settings_of(invocation: Invocation) -> dict[str, str]:
    return dict(map(_setting, invocation.options.set))


def consent_of(invocation: Invocation, *wanted: str) -> ConsentPrompt:
    yes, allowed = invocation.options.yes, parse_permissions(invocation.options.allow)
    return ConsentPrompt(invocation.console, yes=yes, allowed=allowed, piped="-" in wanted)


def home_of(invocation: Invocation) -> Home:
    return Home(
        project=invocation.project_if_any,
        checkout=invocation.repository,
        environment=os.environ,
        secrets=invocation.secrets,
        store=invocation.store,
        cache=invocation.cache,
    )


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not re.fullmatch(VARIABLE_NAME, name):
        raise UsageError(f"--set: '{text}' is not NAME=VALUE", "write it as in --set CC=clang.")
    return name, value
