"""Where a topic is, and how to be let in. Only the path of the secrets is a setting."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from flink_job.errors import UserError
from flink_job.settings import Settings

SCHEME = "kafka://"

_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}"
_ADDRESS = re.compile(rf"{SCHEME}({_SERVER}(?:,{_SERVER})*)/([\w.-]{{1,230}})/?", re.ASCII)
_SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


class Address(NamedTuple):
    servers: str  # HOST:PORT, or several with commas between
    name: str  # a topic, or the prefix of the output topics

    def __str__(self) -> str:
        return f"{SCHEME}{self.servers}/{self.name}"

    def topic(self, output: str) -> str:
        return f"{self.name}.{output}"


def is_address(text: str) -> bool:
    return text.lower().startswith("kafka:")


def parse_address(text: str) -> Address:
    if "@" in text:
        raise UserError("a Kafka address holds no user or password; give them in --kafka-config")
    if not (match := _ADDRESS.fullmatch(text)):
        raise UserError(
            f"{text}: write kafka://HOST:PORT/NAME, with only letters, digits and ._- in NAME"
        )
    return Address(*match.groups())


def client_properties(settings: Settings) -> dict[str, str]:
    """The key=value lines of `--kafka-config`, as Kafka's own tools take them."""
    if settings.kafka_config is None:
        return {}
    try:
        text = Path(settings.kafka_config).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UserError(f"--kafka-config {settings.kafka_config}: {cause}") from None
    properties = {}
    for line in map(str.strip, re.sub(r"\\\n\s*", "", text).splitlines()):
        if line and line[0] not in "#!":
            key, equals, value = line.partition("=")
            if not equals or not re.fullmatch(r"[\w.-]+", key.strip()):
                # The line is not shown, because it may be a secret.
                raise UserError(f"--kafka-config {settings.kafka_config}: write key=value lines")
            properties[key.strip()] = value.strip()
    return properties


def client_options(address: Address, settings: Settings) -> dict[str, Any]:
    """Keyword arguments that every kafka-python client takes. They may hold a password."""
    given = client_properties(settings)
    protocol = given.get("security.protocol", "PLAINTEXT").upper()
    options: dict[str, Any] = {
        "bootstrap_servers": address.servers.split(","),
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": protocol,
    }

    def refuse(problem: str) -> UserError:
        return UserError(f"--kafka-config {settings.kafka_config}: {problem}")

    if protocol not in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"):
        raise refuse("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
    if protocol.endswith("SSL"):
        options["ssl_check_hostname"] = given.get("ssl.endpoint.identification.algorithm") != ""
        options["ssl_password"] = given.get("ssl.key.password")
        for store, option in (("truststore", "ssl_cafile"), ("keystore", "ssl_certfile")):
            if path := given.get(f"ssl.{store}.location"):
                if given.get(f"ssl.{store}.type") != "PEM" or not Path(path).is_file():
                    raise refuse(f"ssl.{store}.location must be a file, with ssl.{store}.type=PEM")
                options[option] = path
    if protocol.startswith("SASL"):
        login = dict(re.findall(r'(\w+)\s*=\s*"([^"]*)"', given.get("sasl.jaas.config", "")))
        if given.get("sasl.mechanism") not in _SASL_MECHANISMS:
            raise refuse(f"sasl.mechanism must be one of {', '.join(_SASL_MECHANISMS)}")
        if not {"username", "password"} <= login.keys():
            raise refuse('sasl.jaas.config must hold username="..." and password="..."')
        options["sasl_mechanism"] = given["sasl.mechanism"]
        options["sasl_plain_username"] = login["username"]
        options["sasl_plain_password"] = login["password"]
    return options
