"""Feed a Kafka topic from files of reports."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from flink_job.cli.options import add_inputs, add_settings, settings_from
from flink_job.errors import UserError
from flink_job.settings.reading import ReadingSettings
from flink_job.units import format_time


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--to", required=True, metavar="kafka://HOST:PORT/TOPIC")
    parser.add_argument(
        "--speed", type=float, metavar="N", help="times real time; default: as fast as it goes"
    )
    parser.add_argument(
        "--partitions", type=int, default=4, metavar="N", help="if the topic is new (%(default)s)"
    )
    add_settings(parser, only=(ReadingSettings, "kafka-config"))


def execute(options: Namespace) -> None:
    from flink_job.cli.display import print_facts, progress_bar
    from flink_job.kafka.address import parse_address
    from flink_job.kafka.replay import replay
    from flink_job.kafka.topics import administering, create_topics
    from flink_job.reading import read_input

    address, settings = parse_address(options.to), settings_from(options)
    if options.partitions < 1 or not (options.speed is None or options.speed > 0):
        raise UserError("--speed and --partitions must be above 0")
    with (
        tempfile.TemporaryDirectory(prefix="comove-") as scratch,
        progress_bar() as progress,
        administering(address, settings) as admin,
    ):
        progress("Reading")
        with read_input(options.inputs, settings, Path(scratch), checks_tracks=False) as source:
            create_topics(admin, [address.name], num_partitions=options.partitions)
            sent = 0
            for sent, time_ms in replay(source.batches(), address, settings, options.speed):
                progress(f"At {format_time(time_ms)}", sent / source.rows)
    facts = {"Read as": "; ".join(source.notes), "Sent": f"{sent:,} reports to {address}"}
    if unsent := source.rows - sent:
        facts["Not sent"] = f"{unsent:,} rows without an id or a time; comove run lists them"
    print_facts(facts)
