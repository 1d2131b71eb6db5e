"""Find and forecast clusters in position reports, from files or from Kafka."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from flink_job.cli.options import add_inputs, add_overwrite, add_settings, settings_from
from flink_job.errors import UserError
from flink_job.kafka.address import is_address, parse_address
from flink_job.settings import OUTPUT_FORMATS, Settings

_KAFKA_ONLY = ("cluster", "state", "from_savepoint", "upgrade", "flink_option")


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument(
        "--out",
        required=True,
        metavar="DIR|kafka://HOST:PORT/PREFIX",
        help="where the results go: a folder, or topics if INPUT is kafka://HOST:PORT/TOPIC",
    )
    add_overwrite(parser)
    parser.add_argument(
        "--output-format", choices=OUTPUT_FORMATS, default="jsonl", help="of a folder (jsonl)"
    )
    section = parser.add_argument_group("deploying a job that reads from Kafka")
    section.add_argument("--cluster", metavar="HOST:PORT", help="submit to this Flink cluster")
    section.add_argument(
        "--state",
        metavar="DIR|URL",
        help="for checkpoints and savepoints; the job goes on from the latest",
    )
    section.add_argument("--from-savepoint", metavar="DIR|URL", help="or a retained checkpoint")
    section.add_argument(
        "--upgrade", action="store_true", help="stop the cluster's job for --out, and go on from it"
    )
    section.add_argument(
        "--flink-option", action="append", metavar="KEY=VALUE", help="may be given several times"
    )
    add_settings(parser)


def execute(options: Namespace) -> None:
    settings, topics = settings_from(options), list(filter(is_address, options.inputs))
    if topics or is_address(options.out):
        if not topics:
            raise UserError("send files to a topic with comove replay, then run on that topic")
        if len(options.inputs) > 1 or not is_address(options.out):
            raise UserError("a topic must be the only INPUT, with --out kafka://HOST:PORT/PREFIX")
        if options.output_format != "jsonl":
            raise UserError("--output-format is for a folder; topics hold JSON")
        _run_stream(options, settings)
    elif flags := [name.replace("_", "-") for name in _KAFKA_ONLY if getattr(options, name)]:
        raise UserError(f"--{flags[0]} is for a job that reads from Kafka; files are run here")
    else:
        out = Path(options.out)
        run_and_show(options.inputs, out, settings, options.overwrite, options.output_format)


def run_and_show(
    inputs: Sequence[str], out: Path, settings: Settings, overwrite: bool, form: str = "jsonl"
) -> None:
    from flink_job.cli.display import print_summary, progress_bar
    from flink_job.runtime.file_run import run_files

    with progress_bar() as progress:
        summary = run_files(
            inputs, out, settings, overwrite=overwrite, output_format=form, progress=progress
        )
    print_summary(summary, out)


def _run_stream(options: Namespace, settings: Settings) -> None:
    from flink_job.cli.display import print_facts
    from flink_job.runtime.stream_job import Deployment
    from flink_job.runtime.stream_run import run_stream

    source, out = parse_address(options.inputs[0]), parse_address(options.out)
    pairs = [text.partition("=") for text in options.flink_option or ()]
    if not all(equals for _, equals, _ in pairs):
        raise UserError("--flink-option takes KEY=VALUE")
    defaults = Settings().describe()
    deployment = Deployment(
        options.cluster,
        options.state,
        options.from_savepoint,
        options.upgrade,
        options.overwrite,
        {key: value for key, _, value in pairs},
        [
            flag
            for flag, value in settings.describe().items()
            if getattr(options, flag, None) is not None or value != defaults[flag]
        ],
    )
    running = run_stream(source, out, settings, deployment, print_facts)
    print_facts({"Results": f"{out}.*" + (", as the job goes on" if running else "")})
