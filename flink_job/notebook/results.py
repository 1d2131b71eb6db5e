"""Results as DataFrames, GeoDataFrames, a plot and a map."""

import html
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from flink_job.errors import UserError
from flink_job.notebook.arguments import Destination
from flink_job.output import event_table
from flink_job.output.event_tracks import observed_slices, with_tracks
from flink_job.output.results import SUMMARY
from flink_job.output.rows import Row

_CLUSTER = ["id", "type", "members", "start", "end", "centre", "bounds", "speed_mps", "crowded"]
_COLUMNS = {
    "clusters": [*_CLUSTER, "cause"],
    "forecasts": ["issued", *_CLUSTER, "probability"],
    "transitions": ["issued", "time", "type", "event", "before", "after", "centre"],
    "alerts": [
        *("id", "issued", "status", "members", "start", "start_earliest", "start_latest"),
        *("centre", "lead_s", "probability", "why"),
    ],
    "positions": ["issued", "id", "time", "lon", "lat"],
    "rejects": ["reason", "time", "report"],
    "events": list(event_table.FIELDS),
}
_TIMES = ("issued", "time", "start", "start_earliest", "start_latest", "end")


def frames_of(rows: Mapping[str, list[Row]]) -> dict[str, pd.DataFrame]:
    frames = {name: pd.DataFrame(rows[name], columns=each) for name, each in _COLUMNS.items()}
    types = dict.fromkeys(_TIMES, "datetime64[s, UTC]") | {"crowded": bool, "probability": float}
    return {
        name: frame.astype({column: each for column, each in types.items() if column in frame})
        for name, frame in frames.items()
    }


@dataclass(frozen=True)
class Page:
    """A notebook shows it in a frame of its own. `save` writes it for a browser."""

    text: str

    def __repr__(self) -> str:
        return "<comove page: a notebook shows it, and .save(path) writes it>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="comove" srcdoc="{html.escape(self.text)}"'
            ' sandbox="allow-scripts allow-downloads"'
            ' style="width: 100%; height: 700px; border: 0"></iframe>'
        )

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.text, encoding="utf-8")


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """A row for each line of the output of that name. Times are pandas timestamps in UTC."""

    clusters: pd.DataFrame
    forecasts: pd.DataFrame
    transitions: pd.DataFrame
    alerts: pd.DataFrame
    positions: pd.DataFrame
    rejects: pd.DataFrame  # of a DataFrame, `report` is the row's label in its index
    events: pd.DataFrame

    def __repr__(self) -> str:
        counts = (f"{len(getattr(self, name)):,} {name}" for name in reversed(_COLUMNS))
        return f"<comove results: {', '.join(counts)}>"

    def to_geopandas(self, output: str = "events") -> Any:
        """Events have their members' tracks, as in `events.geojson`. The rest are points."""
        if output not in _COLUMNS or output == "rejects":
            placed = ", ".join(name for name in _COLUMNS if name != "rejects")
            raise UserError(f"{output} has no places; choose from {placed}")
        try:
            import geopandas
        except ImportError:
            raise UserError("this needs GeoPandas; run pip install geopandas") from None
        import shapely

        frame = getattr(self, output)
        if output == "events":
            drawn = [geometry for _, geometry, _ in self._event_tracks()]
            shapes = list(map(shapely.geometry.shape, drawn))
        else:
            places = frame.centre if "centre" in frame else frame[["lon", "lat"]].to_numpy()
            shapes = list(map(shapely.Point, places))
        return geopandas.GeoDataFrame(frame, geometry=geopandas.array.from_shapely(shapes, 4326))

    def plot(self, ax: Any = None) -> Any:
        """Draw the events' tracks on matplotlib axes, the longest by name. Returns the axes."""
        from flink_job.notebook.plot import draw

        return draw(list(self._event_tracks()), self._slices(), ax)

    def _event_tracks(self) -> Iterator[tuple[Mapping[str, Any], dict[str, Any], list[str]]]:
        slices = (x | {"time": datetime.fromisoformat(x["time"])} for x in self._slices())
        events: Sequence[Any] = self.events.to_dict("records")
        return with_tracks(events, slices)

    def _slices(self) -> Iterator[dict[str, Any]]:
        return iter(())


@dataclass(frozen=True, repr=False, eq=False)
class Run(Results):
    """The results of a whole input. They are also in `folder`, as `comove run` writes them."""

    _destination: Destination

    @property
    def folder(self) -> Path:
        return self._destination.path

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads((self.folder / SUMMARY).read_bytes())

    def map(self) -> Page:
        """The page of `comove report`."""
        return page_of(self.folder)

    def _slices(self) -> Iterator[dict[str, Any]]:
        return observed_slices(self.folder)


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    tables: dict[str, pd.DataFrame]  # those of `evaluation.json`, with nested keys joined by dots
    settings: dict[str, Any]
    warnings: list[str]
    _destination: Destination

    @property
    def folder(self) -> Path:
        return self._destination.path

    def __repr__(self) -> str:
        return "\n".join((f"<comove evaluation: {', '.join(self.tables)}>", *self.warnings))

    def report(self) -> Page:
        """The page of `comove report`, with the plots."""
        return page_of(self.folder)


def page_of(folder: Path) -> Page:
    from flink_job.report.static import write_report

    return Page(write_report(folder).read_text(encoding="utf-8"))
