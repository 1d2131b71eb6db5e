"""Which groups become events, and the places that count for events and alerts."""

from dataclasses import dataclass

from flink_job.settings.forms import (
    DISTANCE_FORM,
    DURATION_FORM,
    SPEED_FORM,
    SWITCH,
    Form,
    setting,
)

ZONE_FLAGS = (
    "include-zones",
    "exclude-zones",
    "zone-radius",
    "port-distance",
    "skip-berths",
)  # alerts heed them

_FILE = Form("FILE", str)


@dataclass(frozen=True)
class EventSettings:
    TITLE = "events and zones"

    events: bool = setting(True, "events", SWITCH, "write a row for each group's whole life")
    max_break_ms: int = setting(
        300_000, "max-break", DURATION_FORM, "a group that forms again within this is one event"
    )
    max_median_speed_mps: float | None = setting(
        None, "max-median-speed", SPEED_FORM, "only events with a lower median speed"
    )
    zones: str | None = setting(None, "zones", _FILE, "places to name events by; GeoJSON or CSV")
    include_zones: str | None = setting(
        None, "include-zones", _FILE, "no event or alert outside these places"
    )
    exclude_zones: str | None = setting(
        None, "exclude-zones", _FILE, "no event or alert in these places"
    )
    zone_radius_m: float = setting(
        0.0, "zone-radius", DISTANCE_FORM, "around the points that state no radius"
    )
    skip_berths: bool = setting(
        False, "skip-berths", SWITCH, "no event or alert where the stream shows vessels to lie"
    )
    port_distance_m: float = setting(
        0.0,
        "port-distance",
        DISTANCE_FORM,
        "no event or alert this near to an excluded zone or port",
    )

    def check(self) -> None:
        """Any of these values go together."""
