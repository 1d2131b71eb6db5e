"""The least that Kafka's ACLs must allow, in the words of the errors."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from flink_job.errors import UserError
from flink_job.kafka.address import Address

INPUT = ("Read",)
OUTPUT = ("Read", "Write", "DescribeConfigs")

_DENIED = 29  # Kafka's TOPIC_AUTHORIZATION_FAILED


def check_topic(described: Mapping[str, Any], needed: Collection[str]) -> None:
    """`described` is a topic's metadata, which lists what this user may do if the broker tells."""
    allowed = [] if described["error_code"] == _DENIED else described.get("authorized_operations")
    if allowed is None or described["error_code"] not in (0, _DENIED):
        return
    names = {name.replace("_", "") for name in allowed}
    if missing := [right for right in needed if right.upper() not in names]:
        raise denied(", ".join(missing), f"topic {described['name']}")


def denied(rights: str, resource: str) -> UserError:
    return UserError(f"Kafka's ACLs must allow this user {rights} on {resource}")


def explained(cause: str, out: Address) -> str:
    """A failure of either kind of client, with the right that it asks for, if any."""
    needs = {
        "Group": ("Read", f"the groups that begin with {out.client_name}"),
        "TransactionalId": ("Write", f"the transactional ids that begin with {out.client_name}"),
        "Topic": (", ".join(OUTPUT), f"the topics {out.name}.*, and Read on the input"),
    }
    found = re.search(rf"({'|'.join(needs)})Authorization", cause)
    return f"{cause.rstrip('.')}; {denied(*needs[found[1]])}" if found else cause
