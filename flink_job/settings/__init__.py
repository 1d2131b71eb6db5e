"""Every setting, once: its flag, unit, default, limits and meaning."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from flink_job.errors import UserError
from flink_job.settings.alerting import AlertSettings
from flink_job.settings.choosing import ObjectSettings
from flink_job.settings.events import EventSettings
from flink_job.settings.method import MAX_PARALLELISM, TYPES, MethodSettings
from flink_job.settings.reading import ReadingSettings
from flink_job.settings.streaming import StreamingSettings

__all__ = [
    "FILE_FLAGS",
    "GROUPS",
    "MAX_PARALLELISM",
    "OUTPUT_FORMATS",
    "PROFILES",
    "TRANSPORT_FLAGS",
    "TYPES",
    "Settings",
    "read_settings_file",
]

GROUPS = (
    MethodSettings,
    ObjectSettings,
    AlertSettings,
    EventSettings,
    ReadingSettings,
    StreamingSettings,
)

OUTPUT_FORMATS = ("jsonl", "parquet")  # of a run's folder

# Flags that only files or Kafka give a meaning.
FILE_FLAGS = ("format", "encoding")
TRANSPORT_FLAGS = (
    *FILE_FLAGS,
    *("kafka-config", "start", "bounded", "idle-timeout", "max-ahead"),
    *("checkpoint-interval", "transactions"),
)

PROFILES: dict[str, dict[str, str]] = {
    "maritime": {},
    "urban": {
        "distance": "200m",
        "min-duration": "3min",
        "horizon": "10min",
        "lateness": "30s",
        "min-speed": "0kn",
        "max-speed": "200km/h",
        "skip-kinds": "none",
        "brief": "true",  # a jam has thousands of cliques, which differ by one car
    },
    "paper": {"distance": "1000m", "min-size": "5", "min-duration": "15min", "max-gap": "30min"},
    "encounters": {
        "distance": "500m",
        "min-size": "2",
        "min-duration": "10min",
        "horizon": "30min",
        "max-gap": "30min",
        "min-speed": "0kn",
        "speed-ceiling": "2kn",
        "arrival-speed": "3kn",
        "min-probability": "0.3",
        "types": "clique",
        "skip-berths": "true",
        "mmsi": "true",
    },
    "gfw": {
        "distance": "500m",
        "min-size": "2",
        "min-duration": "2h",
        "horizon": "0min",
        "max-gap": "1h",
        "min-speed": "0kn",
        "types": "clique",
        "max-median-speed": "2kn",
        "port-distance": "10km",
        "skip-berths": "true",
        "mmsi": "true",
    },
    "aircraft": {
        "distance": "2km",
        "min-size": "2",
        "step": "10s",
        "horizon": "3min",
        "max-gap": "1min",
        "lateness": "10s",
        "min-speed": "50kn",
        "max-speed": "1500kn",
        "max-break": "1min",
        "skip-kinds": "none",
    },
    "animals": {
        "distance": "100m",
        "min-size": "2",
        "min-duration": "30min",
        "step": "10min",
        "horizon": "0min",
        "max-gap": "5h",
        "lateness": "1h",
        "min-speed": "0kn",
        "max-speed": "150km/h",
        "max-break": "1h",
        "skip-kinds": "none",
    },
    "pilots": {
        "kinds": "pilot,tug",  # and the other side
        "between": "pilot,tug:cargo,tanker,passenger,military",
        "distance": "300m",
        "min-size": "2",
        "min-duration": "1min",
        "horizon": "20min",
        "min-speed": "2kn",
        "types": "clique",
    },
    "jams": {
        "distance": "150m",
        "min-size": "8",
        "min-duration": "5min",
        "horizon": "10min",
        "lateness": "30s",
        "min-speed": "0kn",
        "max-speed": "200km/h",
        "speed-ceiling": "15km/h",
        "arrival-speed": "20km/h",
        "min-probability": "0.3",
        "types": "connected",
        "skip-kinds": "none",
    },
}


@dataclass(frozen=True)
class Settings(
    StreamingSettings, ReadingSettings, EventSettings, AlertSettings, ObjectSettings, MethodSettings
):
    """The defaults are the `maritime` profile. Build one from text with `Settings.parse`."""

    def __post_init__(self) -> None:
        for group in GROUPS:
            group.check(self)

    @property
    def raises_alerts(self) -> bool:
        return self.alerts and self.horizon_slices > 0

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> "Settings":
        """Settings from values keyed by flag name, laid over the profile named among them."""
        profile = str(given.get("profile", "maritime"))
        if profile not in PROFILES:
            raise UserError(f"--profile {profile}: choose from {', '.join(PROFILES)}")
        by_flag = {each.metadata["flag"]: each for each in fields(cls)}
        values = {}
        for key, value in {**PROFILES[profile], **given}.items():
            flag = key.replace("_", "-")
            if flag == "profile" or value is None:
                continue
            if flag not in by_flag:
                close = difflib.get_close_matches(flag, by_flag, n=1)
                hint = f"did you mean {close[0]}?" if close else "see comove run --help"
                raise UserError(f"there is no setting {key}; {hint}")
            text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            try:
                values[by_flag[flag].name] = by_flag[flag].metadata["form"].parse(text)
            except ValueError as error:
                raise UserError(f"--{flag} {text}: {error}") from None
        return cls(**values)

    def refuse(self, flags: Iterable[str], where: str) -> None:
        """Raise a `UserError` if one of these was given a value that would be ignored."""
        given, usual = self.describe(), Settings().describe()
        for flag in flags:
            if given[flag] != usual[flag]:
                raise UserError(f"{flag.replace('-', '_')} has no effect {where}; leave it out")

    def describe(self) -> dict[str, Any]:
        """The values keyed by flag name, in the form that `parse` takes."""
        return {
            each.metadata["flag"]: None if value is None else each.metadata["form"].format(value)
            for each in fields(self)
            for value in [getattr(self, each.name)]
        }


def read_settings_file(path: Path) -> dict[str, object]:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f'{path}: {error}; write TOML lines such as distance = "500m"') from None
    return {key.replace("_", "-"): value for key, value in given.items()}
