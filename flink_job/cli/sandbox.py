"""Start a Kafka broker and a Flink cluster on this machine's loopback, until Ctrl-C."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dir",
        type=Path,
        default=Path("comove-sandbox"),
        help="folder for topics, state and logs (%(default)s)",
    )
    for flag, default, meaning in (
        ("--kafka-port", 9092, "0 takes any free port"),
        ("--flink-port", 8081, "0 takes any free port"),
        ("--task-managers", 1, "processes"),
        ("--slots", 2, "of each TaskManager"),
    ):
        parser.add_argument(
            flag, type=int, default=default, metavar="N", help=f"{meaning} (%(default)s)"
        )


def execute(options: Namespace) -> None:
    from flink_job.cli.display import print_facts
    from flink_job.errors import UserError
    from flink_job.runtime.sandbox import FlinkCluster
    from flink_job.runtime.servers import Broker

    if min(options.task_managers, options.slots) < 1:
        raise UserError("--task-managers and --slots must be at least 1")
    folder = options.dir
    broker = Broker(folder / "kafka", options.kafka_port)
    flink = FlinkCluster(folder / "flink", options.flink_port, options.task_managers, options.slots)
    with broker, flink, suppress(KeyboardInterrupt):
        print_facts(
            {"Kafka": f"kafka://{broker.address}", "Flink": flink.rest.url, "Folder": str(folder)}
        )
        while True:
            time.sleep(1)
            flink.job_manager.check()  # without high availability, its jobs would not come back
            for server in (broker, *flink.task_managers):
                if not server.running:
                    server.start()
                    print_facts({"Restarted": server.log.stem})
