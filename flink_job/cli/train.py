"""Learn a model from past position reports."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from flink_job.cli.options import (
    add_inputs,
    add_overwrite,
    add_settings,
    settings_from,
    time_argument,
)
from flink_job.settings.alerting import CALIBRATED
from flink_job.settings.reading import ReadingSettings

_SETTINGS = ("horizon", "max-speed", "parallelism")


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="folder to write")
    parser.add_argument(
        "--until", type=time_argument, metavar="TIME", help="use earlier reports only"
    )
    parser.add_argument(
        "--predictor",
        dest="only",
        choices=("auto", "gru", "routes"),
        help="for this one alone; auto takes seconds, and needs no torch",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="for all that is random (0)"
    )
    parser.add_argument("--flink", action="store_true", help="mine routes as a Flink batch job")
    add_overwrite(parser)
    add_settings(parser, only=(*_SETTINGS, *CALIBRATED, ReadingSettings))
    parser.epilog = (
        "Here --horizon is the longest that the model will serve: 30min by default. The model "
        "gives probabilities for the settings of clusters that it is trained with."
    )


def execute(options: Namespace) -> None:
    from flink_job.cli.display import console
    from flink_job.training.train import train

    settings = settings_from(options, horizon="30min")
    train(
        options.inputs,
        options.out,
        settings,
        until_ms=options.until,
        predictor=options.only,
        seed=options.seed,
        on_flink=options.flink,
        overwrite=options.overwrite,
        say=console().print,
    )
