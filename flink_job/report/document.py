"""The page as one HTML document that needs no other file."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from string import Template

from flink_job.report.moments import Line, json_of
from flink_job.report.tiles import Tiles

_HERE = Path(__file__).parent
_LIBRARIES = ("leaflet", "uplot")
_DATA = ("text", "run", "sources", "land")
_VIEWS = ("chart", "map", "cards", "panel", "timeline", "density", "events", "accuracy", "header")
_SCRIPTS = (*_DATA, *_VIEWS, "address", "app")


def document(about: Line, tiles: Tiles, blocks: Mapping[str, str] = {}) -> str:
    """`about` becomes the script's `ABOUT`. Each block is base64, and is read by its name."""
    licences = "\n".join(_read(f"vendor/{name}-licence.txt") for name in _LIBRARIES)
    script = "\n;".join(
        [
            f"/* This page holds Leaflet and uPlot, under these licences.\n{licences}*/",
            *(_read(f"vendor/{name}.js") for name in _LIBRARIES),
            *(_read(f"page/{name}.js") for name in _SCRIPTS),
        ]
    )
    styles = [*(f"vendor/{name}.css" for name in _LIBRARIES), "page/page.css", "page/sizes.css"]
    about = about | {"tiles": tiles._asdict() | {"needsReferrer": tiles.needs_referrer}}
    # Without "<", no text of the user's can end its element.
    data = {"about": json_of(about).decode().replace("<", "\\u003c"), **blocks}
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        f"img-src data: {tiles.origin}" + ("; connect-src 'self'" if about.get("live") else "")
    )
    return Template(_read("page/page.html")).substitute(
        policy=policy,
        style="\n".join(map(_read, styles)),
        script=script,
        data="\n".join(
            f'<script type="text/plain" id="{name}">{text}</script>' for name, text in data.items()
        ),
    )


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
