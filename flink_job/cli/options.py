"""Flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from flink_job.settings import GROUPS, PROFILES, Settings, read_settings_file
from flink_job.settings.forms import SWITCH
from flink_job.units import parse_time


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file or folder of reports")


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace what --out holds")


def add_settings(parser: ArgumentParser, only: Collection[str | type] = GROUPS) -> None:
    """`only` holds flags and whole groups of settings."""
    section = parser.add_argument_group("settings", "A flag beats --config, which beats --profile.")
    section.add_argument(
        "--profile", metavar="|".join(PROFILES), help="defaults for a kind of data"
    )
    section.add_argument("--config", type=Path, metavar="FILE", help="TOML file of settings")
    for group in GROUPS:
        section = parser.add_argument_group(group.TITLE)
        for each in fields(group):
            flag, form, meaning = (each.metadata[key] for key in ("flag", "form", "meaning"))
            if group not in only and flag not in only:
                continue
            if form is SWITCH:
                meaning += " (on)" if each.default else ""
                kind: dict[str, Any] = {"action": BooleanOptionalAction}
            else:
                meaning += "" if each.default in (None, ()) else f" ({form.format(each.default)})"
                kind = {"metavar": form.metavar}
            section.add_argument(f"--{flag}", dest=flag, help=meaning.replace("%", "%%"), **kind)


def settings_from(options: Namespace, **defaults: str) -> Settings:
    return Settings.parse({**defaults, **given_settings(options)})


def given_settings(options: Namespace) -> dict[str, object]:
    flags = ["profile", *(each.metadata["flag"] for each in fields(Settings))]
    given = {flag: value for flag in flags if (value := getattr(options, flag, None)) is not None}
    from_file = read_settings_file(options.config) if options.config else {}
    return {**from_file, **given}


def time_argument(text: str) -> int:
    try:
        return parse_time(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
