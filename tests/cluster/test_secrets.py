"""A broker that asks for TLS and a password, which must show up nowhere, and has ACLs."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from flink_job.cli import main
from tests.cluster.rig import EPILOGUE, Stream, assert_same, records, wait_for
from tests.cluster.secure import PASSWORD, login, secure_broker

pytestmark = pytest.mark.cluster


@pytest.fixture
def guarded(tmp_path):
    acls = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the test itself, on the plain listener
    }
    with secure_broker(tmp_path, acls) as broker:
        yield broker


def allow(broker, kind, name, *operations):
    """For the names that begin so."""
    pattern = ResourcePattern(ResourceType[kind], name, ACLResourcePatternType.PREFIXED)
    with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
        for operation in operations:
            right = ACL(
                "User:pilot", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern
            )
            assert not admin.create_acls([right])["failed"]
            wait_for(lambda right=right: admin.describe_acls(right)[0])


def test_the_least_rights_and_no_secret_shown(
    guarded, cluster, jvm, rows, expected_live, tmp_path, capfd
):
    where = SimpleNamespace(broker=guarded.address, address=cluster.address, rest=cluster.rest)
    with closing(Stream(where, "in")) as stream:
        secure = f"kafka://{guarded.secure_address}/in"
        stream.addresses = (secure, "--out", f"{secure}.out")
        stream.send(records(rows + EPILOGUE))
        shown = []

        def refusal(password=PASSWORD):
            here = ["run", *stream.addresses, "--state", str(tmp_path / "state")]
            assert main([*here, *login(tmp_path, password)]) == 2
            shown.extend(capfd.readouterr())
            return shown[-1]

        assert "Invalid username or password" in refusal(f"{PASSWORD}?")
        for message, rights in (
            ("Read on topic in", ("TOPIC", "in", "READ")),
            ("Create on topic in.out.", ("TOPIC", "in.out.", "CREATE")),
            (
                "Write, DescribeConfigs on topic in.out.",
                ("TOPIC", "in.out.", "WRITE", "DESCRIBE_CONFIGS"),
            ),
            (
                "Read on the groups that begin with comove-in.out",
                ("GROUP", "comove-in.out", "READ"),
            ),
            ("Write on the transactional ids", ("TRANSACTIONAL_ID", "comove-in.out", "WRITE")),
        ):
            assert f"ACLs must allow this user {message}" in refusal()
            allow(guarded, *rights)
        assert stream.run(*login(tmp_path, PASSWORD), "--model", "harbour") == 0
        job = stream.job
        paths = ("", "/plan", "/config", "/exceptions", "/checkpoints/config")
        shown += [json.dumps(cluster.rest.call(f"/jobs/{job}{path}")) for path in paths]
        assert_same(stream.finish(expected_live), expected_live)
    out, errors = capfd.readouterr()
    files = [jvm.log, *cluster.folder.glob("flink/*.log"), *cluster.folder.rglob("_metadata")]
    shown += [out, errors, *(path.read_text(errors="replace") for path in files)]
    assert any("sasl.jaas.config" in text for text in shown)
    assert not [text[:200] for text in shown if "kelp-forest" in text]
