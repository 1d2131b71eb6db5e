import pytest
from kafka import KafkaAdminClient

from flink_job.errors import UserError
from flink_job.kafka.address import Address, parse_address
from flink_job.kafka.client import client_options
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
    assert options["ssl_context"].check_hostname
    assert "s3cret" not in f"{chosen} {chosen.describe()}"


@pytest.mark.parametrize(
    ("written", "password"),
    [
        ("""'it"s'""", 'it"s'),
        (r'''"a\\"b\\\\c"''', 'a"b\\c'),
        (r"'it\\'s; x=\u00e9'", "it's; x=\xe9"),
        ("bare-word", "bare-word"),
    ],
)
def test_a_password_is_read_as_java_reads_it(tmp_path, written, password):
    text = LOGIN.replace('"s3cret=x"', written).replace("mechanism=", "mechanism : ")
    (tmp_path / "client").write_text(text, newline="\r\n")
    options = client_options(Address("h:1", "x"), settings(kafka_config=tmp_path / "client"))
    assert options["sasl_plain_password"] == password


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ssl.truststore.location=ca.jks", "ssl.truststore.type=PEM"),
        ("ssl.truststore.type=PEM\nssl.truststore.location=no.pem", "no.pem: No such file"),
        ("ssl.truststore.type=PEM\nssl.truststore.certificates=s3cret", "no PEM block"),
        ("s3cret+/", "key=value"),
    ],
)
def test_bad_client_properties_are_named(tmp_path, line, message):
    (tmp_path / "client").write_text(LOGIN + line)
    with pytest.raises(UserError, match=message) as caught:
        client_options(Address("h:1", "x"), settings(kafka_config=tmp_path / "client"))
    assert "s3cret" not in str(caught.value)


@pytest.mark.cluster
def test_the_options_reach_a_broker(broker):
    with KafkaAdminClient(**client_options(Address(broker, "x"), settings())) as admin:
        assert "x" not in admin.list_topics()
