"""From each released version of each kind of state to the next. A step is never changed."""

from collections.abc import Callable

import numpy as np

from flink_job.alerts.probability import ALERT_ODDS
from flink_job.arrays import id_digests
from flink_job.state.packing import Arrays, StateError, Stored

Step = Callable[[Arrays], Arrays]


def _named(numbers: str, *names: str) -> Step:
    """Version 1 knew arrays by their place, and kept all its numbers in the first."""

    def step(arrays: Arrays) -> Arrays:
        values = list(arrays.values())
        if numbers:
            values[:1] = map(np.asarray, values[0])
        return dict(zip(" ".join((numbers, *names)).split(), values, strict=True))

    return step


def _within(field: str, *names: str) -> str:
    return " ".join(f"{field}.{name}" for name in " ".join(names).split())


def _named_scene(arrays: Arrays) -> Arrays:
    live = "clusters.offsets clusters.members clusters.age digest line"
    scene = (
        f"ids crowded under_way_ms {_POSITIONS} {_within('pairs', 'start stop neighbour age')}",
        f"nest.order nest.link {_within('live.clique', live)} {_within('live.connected', live)}",
    )
    arrays = _named("latest_ms", _within("scene", *scene))(arrays)
    digests = id_digests(arrays["scene.ids"])
    return arrays | {"scene.digests": digests, "scene.miss_chance": np.empty(0, np.uint8)}


def _named_clock(arrays: Arrays) -> Arrays:
    arrays = _named("closed_ms partitions", "fixed")(arrays)
    return arrays | {"fixed": np.asarray(arrays["fixed"].tobytes())}


def _with_objects(arrays: Arrays) -> Arrays:
    """Who sent a partition's last reports was not kept, so its progress stands for them."""
    times = dict.fromkeys(("claimed_ms", "other_ms"), arrays["progress_ms"])
    return arrays | times | {"last_object": np.asarray(0)}


def _without_errors(field: str) -> Step:
    return lambda arrays: arrays | {field: np.empty(0, np.float32)}


def _with_quality(arrays: Arrays) -> Arrays:
    return arrays | {
        "jumps.since_ms": arrays["jumps.time_ms"].copy(),
        "quality.stale": np.zeros(len(arrays["ids"]), np.uint8),
        "quality.error_m": np.zeros(len(arrays["ids"]), np.float32),
    }


def _with_latest(arrays: Arrays) -> Arrays:
    return arrays | {"latest.ids": np.empty(0, "S1"), "latest.values": np.empty((0, 5))}


def _undescribed(field: str, *ids: str) -> Step:
    types = {f"{field}.name": "S1", f"{field}.kind": "S1", f"{field}.length_m": "f4"}
    types |= dict.fromkeys(ids, "S1")
    return lambda arrays: arrays | {name: np.empty(0, each) for name, each in types.items()}


def _nothing_learnt(arrays: Arrays) -> Arrays:
    names = _within("learning", "remembered checked error_m reckoned_error_m").split()
    return arrays | dict.fromkeys(names, np.asarray(0))


def _only_positions(prefix: str) -> Step:
    undescribed = _undescribed(f"{prefix}attributes")
    return lambda arrays: undescribed(arrays) | {f"{prefix}is_static": np.empty(0, np.bool_)}


def _without_berths(arrays: Arrays) -> Arrays:
    types = {
        "i8": _within("scene.berths", "cell first_stay_ms first_wait_ms used_ms")
        + " resting.since_ms resting.call",
        "i4": _within("scene.berths", "calls stays"),
        "f8": "resting.lon resting.lat",
        "S1": "resting.ids",
    }
    return arrays | {name: np.empty(0, each) for each in types for name in types[each].split()}


def _without_misses(arrays: Arrays) -> Arrays:
    zeros = np.zeros_like(arrays["miss_chance"])
    return arrays | {"miss": zeros, "going": zeros + 255}


def _with_evidence(arrays: Arrays) -> Arrays:
    """Twelve more traits: the start as its own range, and that the group is on the best path."""
    wider = {}
    for name, traits in arrays.items():
        if name.endswith("traits"):
            more = np.zeros((len(traits), 12))
            more[:, :2], more[:, 2] = traits[:, :1], 1
            wider[name] = np.hstack((traits, more))
    return arrays | wider


def _without_live(arrays: Arrays) -> Arrays:
    types = {"live.sizes": "i8", "live.digests": "u8", "live.type": "u1"}
    return arrays | {name: np.empty(0, each) for name, each in types.items()}


def _with_odds(arrays: Arrays) -> Arrays:
    """`sighted` is no longer read: it was the last forecast's, and the next one says the same."""
    arrays = arrays | {
        f"{each}.said": arrays[f"{each}.groups.traits"] for each in ("open", "closed")
    }
    watched = {
        f"watched{name[4:]}": each[:0] for name, each in arrays.items() if name[:5] == "open."
    }
    odds = {"odds.weights": ALERT_ODDS.weights, "odds.covariance": ALERT_ODDS.covariance}
    return arrays | watched | odds


_REPORTS = "id time_ms lon lat raw.offsets raw.data"
_REJECTS = _within("rejects", "reason time_ms raw.offsets raw.data")
_POSITIONS = _within("positions", "lon lat speed_mps")
_POINTS = _within("points", "offsets time_ms lon lat joined")
_GROUPS = "sizes members traits"
_ALERTS = f"{_within('groups', _GROUPS)} raised_ms probability until_ms"

# A kind's first step leads from its version 1 to 2. A kind that is new has no step yet.
_STEPS: dict[str, list[Step]] = {
    "messages": [
        _named("partition next_offset", _REJECTS, _within("reports", _REPORTS)),
        _without_errors("reports.error_m"),
        _only_positions("reports."),
    ],
    "progress": [
        _named("next_offset progress_ms", "recent_ms followers", _within("held", _REPORTS)),
        _with_objects,
        _without_errors("held.error_m"),
        _only_positions("held."),
    ],
    "journal": [],
    "chunk": [],
    "clock": [_named_clock],
    "reports": [_named("", _REPORTS), _without_errors("error_m"), _only_positions("")],
    "tracks": [_named("", "ids", _POINTS, _within("jumps", "run time_ms lon lat")), _with_quality],
    "observed": [
        _named("reports latest_ms live_objects", "ids", _POSITIONS, _REJECTS),
        _with_latest,
        _undescribed("described.attributes", "described.ids"),
    ],
    "visitors": [],
    "piece": [],
    "cases": [],
    "curve": [],
    "lines": [],
    "checks": [],
    "watch": [_named_scene, _undescribed("scene.attributes"), _without_berths],
    "known": [],
    "company": [],
    "foretold": [],
    "ongoing": [],
    "sighting": [],
    "outlook": [
        _named("predictions fallbacks", "ids", _POSITIONS, "miss_chance"),
        _nothing_learnt,
        _without_misses,
    ],
    "groups": [_named("", _GROUPS), _with_evidence],
    "facts": [_named("feed", _within("groups", _GROUPS)), _with_evidence, _without_live],
    "ledger": [
        _named(
            "", _within("sighted", _GROUPS), _within("open", _ALERTS), _within("closed", _ALERTS)
        ),
        _with_evidence,
        _with_odds,
    ],
}


def version_of(kind: str) -> int:
    return len(_STEPS[kind]) + 1


def migrated(stored: Stored) -> Arrays:
    kind, version, arrays = stored
    if kind not in _STEPS or version > version_of(kind):
        raise StateError(
            f"the {kind} state has version {version}, which this release does not know; "
            "restore it with the release that wrote it, or a later one"
        )
    for step in _STEPS[kind][version - 1 :]:
        arrays = step(arrays)
    return arrays
