"""The `comove` command. Each subcommand imports its heavy parts only when it runs."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from flink_job.cli.signals import INTERRUPTED, interruptible
from flink_job.errors import UserError

_COMMANDS = ("demo", "run", "train", "evaluate", "replay", "report", "watch", "sandbox")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see {self.prog} --help")


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with interruptible():
            options = _parser().parse_args(arguments)
            options.execute(options)
    except (UserError, OSError) as error:
        print(f"comove: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("comove: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0


def _parser() -> _Parser:
    parser = _Parser(prog="comove", description="Forecast which objects will move together.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in _COMMANDS:
        command = importlib.import_module(f"{__name__}.{name}")
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(execute=command.execute)
        command.add_arguments(subparser)
    return parser
