"""What the commands show in the terminal. Markup is off: ids and paths are users' text."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from heapq import nlargest
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

_ROWS, _EVENTS, _NAMES = 6, 10, 5


def console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Yields `show(doing, share=None)`. Only a terminal gets the bar."""
    errors = Console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    text = TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, text, console=errors, transient=True, disable=not errors.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def show(doing: str, share: float | None = None) -> None:
            bar.update(task, description=doing, completed=share, total=None if share is None else 1)

        yield show


def print_summary(summary: dict[str, Any], out: Path) -> None:
    reports, lines = summary["reports"], summary["lines"]
    reasons = ", ".join(f"{n:,} {why}" for why, n in summary["rejected_by_reason"].items())
    rows = {
        "Read as": "; ".join(summary["read_as"]),
        "Reports": f"{reports['read']:,} read, {reports['used']:,} used, "
        f"{reports['rejected']:,} rejected" + (f" ({reasons})" if reasons else ""),
    }
    if summary["objects"]:
        period = f"{summary['first_report']} to {summary['last_report']}"
        rows["Objects"] = f"{summary['objects']:,}, from {period}"
    rows["Observed"] = f"{lines['clusters']:,} clusters"
    if summary["predictions"]:
        rows["Forecast"] = (
            f"{lines['forecasts']:,} clusters at {summary['issue_times']:,} issue times"
        )
        rows["Predictor"] = summary["predictor"]
    if summary["fallbacks"]:
        share = summary["fallbacks"] / summary["predictions"]
        rows["Predictor"] += f"; {share:.1%} of predictions fell back to kinematic"
    if summary["remembered_reports"]:
        rows["Memory"] = f"{summary['remembered_reports']:,} reports"
    if summary["recent_error_m"] is not None:
        rows["Recent error"] = (
            f"{summary['recent_error_m']:,} m after 10 minutes, "
            f"where dead reckoning's is {summary['reckoning_error_m']:,} m"
        )
    rows["Transitions"] = f"{lines['transitions']:,}"
    if summary["alerts"]["raised"]:
        rows["Alerts"] = ", ".join(f"{n:,} {status}" for status, n in summary["alerts"].items())
    if summary["crowded_slices"]:
        rows["Crowded"] = (
            f"in {summary['crowded_slices']:,} slices a crowd was too dense to list its cliques, "
            "and is reported as connected only"
        )
    if "events" in lines:
        rows["Events"] = f"{lines['events']:,}, in {out / 'events.csv'}"
    rows["Results"] = f"{out}, after {summary['job_seconds']} s"
    print_facts(rows)
    if lines.get("events"):
        _print_events(out, lines["events"])


def _print_events(out: Path, count: int) -> None:
    """A line each, as a table would break the names apart."""
    from flink_job.output.event_table import read_events, shown_names

    longest = nlargest(_EVENTS, read_events(out), lambda x: x["duration_s"])
    console().print(f"\nThe {_EVENTS} longest events" if count > _EVENTS else "\nEvents")
    for event in sorted(longest, key=lambda event: event["start"]):
        names = [
            f"{name} ({kind})" if kind else name
            for name, kind in zip(shown_names(event), event["kinds"], strict=True)
        ]
        if len(names) > _NAMES + 1:
            names[_NAMES:] = [f"and {len(names) - _NAMES:,} more"]
        place = event["zone"] or f"{event['lat']:.3f}, {event['lon']:.3f}"
        when = f"{event['start'][:16].replace('T', ' ')} {event['duration_s'] / 60:5.0f} min"
        text = f"  {when}  at {place}  {', '.join(names)}"
        console().print("".join(x if x.isprintable() else " " for x in text), soft_wrap=True)


def print_facts(rows: dict[str, str]) -> None:
    for name, text in rows.items():
        console().print(f"{name:<12} {text}", soft_wrap=True)


def print_forecast(out: Path) -> None:
    """Show the forecast that expects the most new clusters."""
    forecasts, transitions = (
        [json.loads(line) for line in (out / name).read_bytes().splitlines()]
        for name in ("forecasts.jsonl", "transitions.jsonl")
    )
    coming = [line for line in forecasts if line["start"] > line["issued"]]
    if not coming:
        return
    [(issued, _)] = Counter(line["issued"] for line in coming).most_common(1)
    groups = [line for line in coming if line["issued"] == issued]
    groups.sort(key=lambda line: (len(line["members"]), line["start"]))
    table = _table(f"Groups forecast at {issued}", "from", "to", "type", "members", "lat, lon")
    for line in sorted(groups[:_ROWS], key=lambda line: line["start"]):
        lon, lat = line["centre"]
        times = (line[key][11:16] for key in ("start", "end"))
        table.add_row(*times, line["type"], " ".join(line["members"]), f"{lat:.3f}, {lon:.3f}")
    console().print("", table)
    events = [line for line in transitions if line["issued"] == issued]
    one_of_each = {line["event"]: line for line in reversed(events)}.values()
    table = _table("Transitions in that forecast", "at", "type", "event", "before", "after")
    for line in sorted(one_of_each, key=lambda line: line["time"]):
        sides = (" + ".join(map(_brief, line[side])) for side in ("before", "after"))
        table.add_row(line["time"][11:16], line["type"], line["event"], *sides)
    console().print(table)


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)


def _brief(cluster: dict[str, Any]) -> str:
    return f"{len(cluster['members'])} in {cluster['id'][:6]}"
