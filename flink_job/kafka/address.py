"""Where a topic is, and the names that follow from it."""

import re
from typing import NamedTuple

from flink_job.errors import UserError

SCHEME = "kafka://"
STATUS, PROGRESS = "status", "progress"  # topics beside those of the outputs

_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}"
_ADDRESS = re.compile(rf"{SCHEME}({_SERVER}(?:,{_SERVER})*)/([\w.-]{{1,230}})/?", re.ASCII)


class Address(NamedTuple):
    servers: str  # HOST:PORT, or several with commas between
    name: str  # a topic, or the prefix of the output topics

    def __str__(self) -> str:
        return f"{SCHEME}{self.servers}/{self.name}"

    def topic(self, output: str) -> str:
        return f"{self.name}.{output}"

    @property
    def client_name(self) -> str:
        """How the groups and transactional ids of the job that writes here begin."""
        return f"comove-{self.name}"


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
