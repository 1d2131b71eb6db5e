"""Why an alert was raised, in a line."""

from flink_job.alerts import traits as trait
from flink_job.alerts.futures import FUTURES
from flink_job.kernels import F64, I64

_HEAD_ON = 0.5


def reasons(traits: F64, raised_ms: I64) -> list[str]:
    return list(map(_reason, traits.tolist(), raised_ms.tolist()))


def _reason(traits: list[float], raised_ms: int) -> str:
    if traits[trait.START_MS] <= raised_ms:
        return "They have just come together, and are forecast to stay so."
    if not traits[trait.DRAWN]:
        return "Their predicted paths come together."
    apart = (
        f"They are {'up to ' * (traits[trait.SIZE] > 2)}{traits[trait.APART_M] / 1000:.1f} km apart"
    )
    if traits[trait.CLOSING] >= _HEAD_ON:
        apart += " and closing"
    if futures := round(traits[trait.SUPPORT] * FUTURES):
        return f"{apart}, and come together in {futures} of {FUTURES} likely futures."
    return f"{apart}, on predicted paths that pass close."
