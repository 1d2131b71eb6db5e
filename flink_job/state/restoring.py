"""What a job's state depends on: settings that cannot change, and the topics' results."""

import json
import re
from collections.abc import Mapping

from flink_job.settings import Settings

FIXED = ("step", "shards", "distance", "max-gap", "min-size", "min-duration", "types", "bounded")

_LABEL, _SERIES_LABEL = "comove-settings ", "comove-series "


def fixed_settings(settings: Settings, topic: str) -> dict[str, str]:
    described = settings.describe()
    return {"INPUT": topic, **{f"--{flag}": str(described[flag]).lower() for flag in FIXED}}


def refusal(stored: Mapping[str, str], given: Mapping[str, str]) -> str | None:
    changed = [name for name in stored if stored[name] != given.get(name)]
    if not changed:
        return None
    was, now = (" ".join(f"{n} {side.get(n)}" for n in changed) for side in (stored, given))
    return (
        f"the job's state was made with {was} and cannot go on with {now}; "
        "keep to that, or start afresh with another --out"
    )


def foreign_results(out: str) -> str:
    return (
        f"{out} already holds results that this job's state does not account for; go on from the "
        "latest state of the job that wrote them, delete them with --overwrite, or change --out"
    )


def series_label(series: str) -> str:
    """As `label`, for the series of results that the job adds to."""
    return _SERIES_LABEL + series


def labelled_series(text: bytes) -> str | None:
    found = re.search(_SERIES_LABEL.encode() + rb"([0-9a-f]{32})", text)
    return found[1].decode() if found else None


def label(fixed: Mapping[str, str]) -> str:
    """The uid of an operator without state. It lets a savepoint be judged before a job starts."""
    return _LABEL + json.dumps(fixed)


def labelled(text: bytes) -> dict[str, str] | None:
    """The settings in a savepoint's `_metadata`, which lists all uids."""
    found = re.search(_LABEL.encode() + rb"(\{.*?\})", text)
    return json.loads(found[1]) if found else None
