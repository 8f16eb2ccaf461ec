"""The options of the commands that replay runs."""

import re

from tfci.cli.consent import ConsentPrompt
from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, option, repeated, switch
from tfci.model.configured import VARIABLE_NAME
from tfci.replay.adapt import PERMISSIONS
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.lists import split_list


class ConsentOptions(BaseOptions):
    yes: bool = switch("let a run that was made elsewhere use a plain container")
    allow: list[str] = repeated("WHAT", f"let it also use any of {','.join(PERMISSIONS)}")

    def consent(self, console: Console, *runs: str) -> ConsentPrompt:
        names = {name for each in self.allow for name in split_list(each)}
        if name := min(names - {*PERMISSIONS}, default=None):
            raise UsageError(
                f"--allow: unknown permission '{name}'",
                f"{did_you_mean(name, PERMISSIONS)}It takes {', '.join(PERMISSIONS)}.",
            )
        return ConsentPrompt(console, yes=self.yes, allowed=names, piped="-" in runs)


class ChangeOptions(ConsentOptions):
    set: list[str] = repeated("NAME=VALUE", "change one variable")
    job: str | None = option(
        None, "the job or script, if the log or pasted text names none or several"
    )

    @property
    def settings(self) -> dict[str, str]:
        for text in self.set:
            if not re.match(f"{VARIABLE_NAME}=", text):
                raise UsageError(
                    f"--set: '{text}' is not NAME=VALUE", "write it as in --set CC=clang."
                )
        return dict(text.partition("=")[::2] for text in self.set)
