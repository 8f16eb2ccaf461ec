"""Declaring a command's options as typed attributes, and those that several commands have."""

from argparse import ArgumentParser
from typing import Any

from msgspec import Struct

RUN = "an id or its start, `last`, or a record, bundle or page as a file or URL"


class _Declared(Struct, frozen=True):
    flags: tuple[str, ...] | None  # beside the attribute's name; None if it is given by position
    settings: dict[str, Any]


def option(metavar: str | None, meaning: str, *flags: str, **settings: Any) -> Any:
    return _Declared(flags, {"metavar": metavar, "help": meaning, **settings})


def switch(meaning: str) -> Any:
    return _Declared((), {"action": "store_true", "help": meaning})


def repeated(metavar: str | None, meaning: str, *flags: str) -> Any:
    return option(metavar, meaning, *flags, action="append", default=[])


def positional(metavar: str | None, meaning: str, **settings: Any) -> Any:
    return _Declared(None, {"metavar": metavar, "help": meaning, **settings})


def declare(options: type["BaseOptions"], parser: ArgumentParser) -> None:
    names = dict.fromkeys(name for kind in options.__mro__ for name in vars(kind))
    for name in (name for name in names if isinstance(getattr(options, name), _Declared)):
        flags, settings = getattr(options, name).flags, getattr(options, name).settings
        if flags is None:
            parser.add_argument(name, **settings)
        else:
            spelling = name.removesuffix("_").replace("_", "-")  # `with` is a word of Python's
            parser.add_argument(*flags, f"--{spelling}", dest=name, **settings)


class BaseOptions:
    usage: str | None = None
    words: list[str] | None = None  # after --
    json: bool = switch("print one JSON document; the rest goes to stderr")


class EnvOptions(BaseOptions):
    envs: list[str] = repeated(
        None, "envs, separated by commas (default: $TFCI, else `default` in ci/jobs.yaml)", "-e"
    )

    @property
    def selection(self) -> str | None:
        return ",".join(self.envs) if self.envs else None
