"""Each is refused with a message, before any job starts."""

import pytest

from flink_job.cli import main
from flink_job.errors import UserError
from flink_job.kafka.jars import jars
from flink_job.runtime.servers import free_port


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run in.csv --out kafka://h:1/x", "comove replay"),
        ("run kafka://h:1/x --out results", "--out kafka://"),
        ("run in.csv --out results --cluster h:1", "--cluster is for a job that reads from Kafka"),
        ("run kafka://h:1/x --out kafka://h:1/y --upgrade", "--upgrade needs --cluster"),
        ("run kafka://h:1/x --out kafka://h:1/y --overwrite --from-savepoint s", "would delete"),
        ("run kafka://h:1/x --out kafka://h:1/y --flink-option a", "KEY=VALUE"),
        ("replay in.csv --to kafka://h:1/x --speed 0", "above 0"),
        ("sandbox --slots 0", "at least 1"),
    ],
)
def test_flags_that_do_not_go_together(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_an_unreachable_broker(capsys):
    server = f"127.0.0.1:{free_port()}"
    assert main(["run", f"kafka://{server}/x", "--out", f"kafka://{server}/y"]) == 2
    assert f"cannot connect to Kafka at {server}" in capsys.readouterr().err


def test_without_maven_the_command_that_installs_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="install maven`"):
        jars("connector")
