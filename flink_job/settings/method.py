"""The settings of the method itself: clusters, time and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

from flink_job.errors import UserError
from flink_job.settings.forms import (
    DISTANCE_FORM,
    DURATION_FORM,
    SHARE_FORM,
    SPEED_FORM,
    SWITCH,
    Form,
    choice,
    number,
    setting,
)
from flink_job.units import KNOT_MPS

TYPES = ("clique", "connected")
PREDICTORS = ("auto", "gru", "routes", "kinematic")
MAX_PARALLELISM = 128  # Flink's key groups. Savepoints depend on it.
MAX_WALK_SLICES = 2000

_TYPES = Form(
    "TYPE,...",
    lambda text: tuple(sorted({choice(*TYPES).parse(name) for name in text.split(",")})),
    ",".join,
)


def detailed_types(types: Sequence[str], brief: bool) -> tuple[str, ...]:
    """Those whose forecasts and transitions are written."""
    return ("connected",) if brief and len(types) > 1 else tuple(types)


@dataclass(frozen=True)
class MethodSettings:
    TITLE = "clusters and forecasts"

    distance_m: float = setting(1500.0, "distance", DISTANCE_FORM, "objects this close are near")
    min_size: int = setting(3, "min-size", number(int, 2, 10**9), "fewest members of a cluster")
    min_duration_ms: int = setting(120_000, "min-duration", DURATION_FORM, "shortest cluster")
    step_ms: int = setting(60_000, "step", DURATION_FORM, "time between slices and forecasts")
    horizon_ms: int = setting(900_000, "horizon", DURATION_FORM, "how far ahead; 0min only detects")
    max_gap_ms: int = setting(360_000, "max-gap", DURATION_FORM, "longest silence that is bridged")
    lateness_ms: int = setting(120_000, "lateness", DURATION_FORM, "wait for late Kafka reports")
    min_speed_mps: float = setting(KNOT_MPS, "min-speed", SPEED_FORM, "slower objects have stopped")
    max_speed_mps: float = setting(50 * KNOT_MPS, "max-speed", SPEED_FORM, "faster is a false jump")
    speed_ceiling_mps: float | None = setting(
        None, "speed-ceiling", SPEED_FORM, "only slower objects form clusters"
    )
    types: tuple[str, ...] = setting(TYPES, "types", _TYPES, "kinds of cluster to find")
    tau_match: float = setting(0.3, "tau-match", SHARE_FORM, "share that lets a cluster live on")
    tau_split: float = setting(0.1, "tau-split", SHARE_FORM, "share that makes a successor")
    tau_temp: float = setting(
        0.5, "tau-temp", number(float, 0, 1), "overlap in time that makes a successor"
    )
    model: str | None = setting(
        None, "model", Form("DIR|harbour", str), "trained model; harbour is the bundled one"
    )
    predictor: str | None = setting(
        None, "predictor", choice(*PREDICTORS), "how positions are predicted; default: auto"
    )
    memory_ms: int = setting(
        30 * 86_400_000,
        "memory",
        DURATION_FORM,
        "how long auto remembers tracks; 0d: not",
    )
    memory_size: int = setting(
        500_000, "memory-size", number(int, 100, 20_000_000), "most reports that a region remembers"
    )
    positions: bool = setting(False, "positions", SWITCH, "write every predicted position")
    tracks: bool = setting(True, "tracks", SWITCH, "write tracks for a map")
    survivals: bool = setting(False, "survivals", SWITCH, "write unchanged survivals too")
    brief: bool = setting(False, "brief", SWITCH, "write fewer forecasts and transitions")
    parallelism: int | None = setting(
        None,
        "parallelism",
        number(int, 1, MAX_PARALLELISM),
        "Flink task slots; large files get up to 4",
    )

    def check(self) -> None:
        if self.step_ms < 1000 or self.step_ms % 1000:
            raise UserError("--step must be a whole number of seconds, at least 1s")
        if not 0.1 <= self.distance_m <= 10_000_000:
            raise UserError("--distance must be from 0.1m to 10000km")
        if self.min_speed_mps >= self.max_speed_mps:
            raise UserError("--min-speed must be below --max-speed, or nothing could move")
        if self.speed_ceiling_mps is not None and self.speed_ceiling_mps <= self.min_speed_mps:
            raise UserError("--speed-ceiling must be above --min-speed, or no cluster could form")
        if 0 < self.horizon_ms < self.step_ms:
            raise UserError("--horizon must be at least one --step, or 0min to only detect")
        if self.lag_slices + self.horizon_slices > MAX_WALK_SLICES:
            raise UserError(
                f"--max-gap and --horizon together may span at most {MAX_WALK_SLICES} steps; "
                "shorten them or raise --step"
            )
        if self.min_age >= 2**30:
            raise UserError("--min-duration is too long for this --step")
        if self.predictor in ("gru", "routes") and self.model is None:
            raise UserError(f"--predictor {self.predictor} needs --model DIR or --model harbour")

    @property
    def detailed(self) -> tuple[str, ...]:
        return detailed_types(self.types, self.brief)

    @property
    def slots(self) -> int:
        return self.parallelism or 1

    @property
    def lag_slices(self) -> int:
        """How many steps after its time a slice becomes final."""
        return -(-self.max_gap_ms // self.step_ms)

    @property
    def lag_ms(self) -> int:
        return self.lag_slices * self.step_ms

    @property
    def horizon_slices(self) -> int:
        return self.horizon_ms // self.step_ms

    @property
    def min_age(self) -> int:
        """The steps from its first slice after which a cluster has lasted `min-duration`."""
        return -(-self.min_duration_ms // self.step_ms)
