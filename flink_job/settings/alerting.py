"""Which coming groups deserve an alert."""

from dataclasses import dataclass

from flink_job.settings.forms import SPEED_FORM, SWITCH, number, setting

# The flags that say what a group is. A model keeps the values that it was trained with.
CALIBRATED = (
    *("distance", "min-size", "min-duration", "step", "max-gap", "types"),
    *("min-speed", "speed-ceiling", "arrival-speed"),
)


@dataclass(frozen=True)
class AlertSettings:
    TITLE = "alerts"

    alerts: bool = setting(True, "alerts", SWITCH, "raise an alert for each coming group")
    min_probability: float = setting(
        0.67, "min-probability", number(float, 0, 1), "raise no less likely alert"
    )
    arrival_speed_mps: float = setting(
        0.0, "arrival-speed", SPEED_FORM, "only groups of which a member came at this speed or more"
    )

    def check(self) -> None:
        """Any of these values go together."""
