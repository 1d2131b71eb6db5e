"""Score forecasts against what then happened."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from flink_job.cli.options import (
    add_inputs,
    add_overwrite,
    add_settings,
    given_settings,
    time_argument,
)
from flink_job.settings import Settings
from flink_job.settings.alerting import AlertSettings
from flink_job.settings.choosing import ObjectSettings
from flink_job.settings.events import ZONE_FLAGS
from flink_job.settings.method import MethodSettings
from flink_job.settings.reading import ReadingSettings

_SHOWN_MIN = 5


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder to write")
    for flag, meaning in (
        ("from", "first issue time to score"),
        ("until", "end of the test period"),
    ):
        parser.add_argument(
            f"--{flag}", dest=f"{flag}_ms", type=time_argument, metavar="TIME", help=meaning
        )
    parser.add_argument(
        "--events",
        dest="meetings",
        metavar="FILE",
        help="score alerts against this list of meetings",
    )
    add_overwrite(parser)
    add_settings(
        parser, only=(MethodSettings, ObjectSettings, AlertSettings, ReadingSettings, *ZONE_FLAGS)
    )
    parser.epilog = (
        "Without --predictor, every predictor of the model is scored. Without --profile, the "
        "settings that the model was trained with are the defaults."
    )


def execute(options: Namespace) -> None:
    from flink_job.cli.display import print_facts, progress_bar
    from flink_job.evaluation.evaluate import TABLES, evaluate
    from flink_job.predictors.trained import over_trained

    with progress_bar() as progress:
        evaluation = evaluate(
            options.inputs,
            options.out,
            Settings.parse(over_trained(given_settings(options))),
            from_ms=options.from_ms,
            until_ms=options.until_ms,
            events=options.meetings,
            overwrite=options.overwrite,
            progress=progress,
        )
    print_facts(
        {
            "Read as": "; ".join(evaluation["read_as"]),
            "Scored": f"forecasts issued from {evaluation['from']} to {evaluation['until']}",
        }
    )
    _print_headlines(evaluation["tables"])
    for warning in evaluation["warnings"]:
        print_facts({"Warning": warning})
    print_facts({"Results": str(options.out / TABLES)})


def _print_headlines(tables: dict[str, list[dict[str, Any]]]) -> None:
    from rich import box
    from rich.table import Table

    from flink_job.cli.display import console
    from flink_job.evaluation.tables import number

    minutes = min((row["horizon_min"] for row in tables["nged"]), key=lambda m: abs(m - _SHOWN_MIN))
    headings = ("error, m", "cases", "similarity", "cases", "F1", "new groups")
    table = Table(f"{minutes:g} min ahead", *headings, box=box.SIMPLE_HEAD, pad_edge=False)
    shown = (
        [row for row in tables[name] if row["horizon_min"] == minutes]
        for name in ("position_error_m", "similarity", "new_groups")
    )
    for error, alike, new in zip(*shown, strict=True):
        figures = (error["mean"], error["cases"], alike["overall"]["median"], alike["cases"])
        table.add_row(error["predictor"], *map(number, (*figures, new["f1"], new["actual"])))
    console().print(table)
