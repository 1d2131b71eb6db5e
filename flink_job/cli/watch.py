"""Serve a live map of the results that a job writes to Kafka."""

from argparse import ArgumentParser, Namespace

from flink_job.cli.options import add_settings, settings_from
from flink_job.cli.report import add_tiles, tiles_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("address", metavar="kafka://HOST:PORT/PREFIX", help="the --out of the job")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="address to listen on (%(default)s); the page has no login",
    )
    parser.add_argument("--port", type=int, default=8080, help="0 for any free one (%(default)s)")
    add_tiles(parser)
    add_settings(parser, only=["kafka-config"])


def execute(options: Namespace) -> None:
    from flink_job.cli.display import print_facts
    from flink_job.kafka.address import parse_address
    from flink_job.kafka.client import client_options
    from flink_job.report.document import document
    from flink_job.report.feed import Feed
    from flink_job.report.server import serving
    from flink_job.report.window import Window

    address, window = parse_address(options.address), Window()
    client = client_options(address, settings_from(options))
    page = document({"name": address.name, "live": True}, tiles_from(options))
    # An empty --host, as from an unset variable, would mean every interface.
    with serving(options.host or "127.0.0.1", options.port, page, window) as url:
        print_facts({"Map": url})
        Feed(address, client, window, lambda state: print_facts({"Kafka": state})).follow()
