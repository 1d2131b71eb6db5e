"""Write the map of a finished run, or the plots of an evaluation, as DIR/report.html."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from flink_job.report.tiles import Tiles


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of run or evaluate")
    parser.add_argument(
        "--geojson",
        action="store_true",
        help="also write events, clusters and forecasts as GeoJSON",
    )
    parser.add_argument("--xlsx", action="store_true", help="also write the events as a workbook")
    add_tiles(parser)


def add_tiles(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tiles",
        default=Tiles().url,
        metavar="URL",
        help="where the online map comes from once it is turned on in the page (%(default)s)",
    )
    parser.add_argument(
        "--tiles-credit",
        default="",
        metavar="TEXT",
        help="the attribution that this server asks for",
    )


def tiles_from(options: Namespace) -> Tiles:
    return Tiles(options.tiles, options.tiles_credit)


def execute(options: Namespace) -> None:
    from flink_job.cli.display import print_facts, progress_bar
    from flink_job.report.event_files import write_workbook
    from flink_job.report.geojson import write_geojson
    from flink_job.report.static import write_report

    with progress_bar() as progress:
        progress("Writing the report")
        written = {"Report": str(write_report(options.folder, tiles_from(options)).absolute())}
        if options.geojson:
            progress("Writing GeoJSON")
            written["GeoJSON"] = ", ".join(map(str, write_geojson(options.folder)))
        if options.xlsx:
            progress("Writing the workbook")
            written["Workbook"] = str(write_workbook(options.folder))
    print_facts(written)
