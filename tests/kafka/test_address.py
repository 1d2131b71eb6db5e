import pytest
from kafka import KafkaAdminClient

from flink_job.errors import UserError
from flink_job.kafka.address import Address, client_options, parse_address
from tests.scenes import settings

LOGIN = """
# as Kafka's own tools take it
security.protocol = SASL_SSL
sasl.mechanism=PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
    username="pilot" password="s3cret=x";
"""


def test_an_address_has_servers_and_a_name():
    address = parse_address("kafka://a.example:9092,[::1]:9093/port.ais")
    assert address == Address("a.example:9092,[::1]:9093", "port.ais")
    assert address.topic("clusters") == "port.ais.clusters"


@pytest.mark.parametrize(
    "text", ["kafka://host/x", "kafka://host:1", "kafka://h:1/a'b", "kafka://me:s3cret@h:1/x"]
)
def test_a_bad_address_is_refused(text):
    with pytest.raises(UserError) as caught:
        parse_address(text)
    assert "s3cret" not in str(caught.value)


def test_client_properties_become_options(tmp_path):
    (tmp_path / "client").write_text(LOGIN)
    chosen = settings(kafka_config=tmp_path / "client")
    options = client_options(Address("h:1", "x"), chosen)
    assert (options["sasl_plain_username"], options["sasl_plain_password"]) == ("pilot", "s3cret=x")
    assert options["ssl_check_hostname"]
    assert "s3cret" not in f"{chosen} {chosen.describe()}"


@pytest.mark.cluster
def test_the_options_reach_a_broker(broker):
    with KafkaAdminClient(**client_options(Address(broker, "x"), settings())) as admin:
        assert "x" not in admin.list_topics()
