"""The server of the optional online map."""

import re
from typing import NamedTuple

from flink_job.errors import UserError


class Tiles(NamedTuple):
    url: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
    credit: str = ""

    @property
    def origin(self) -> str:
        """As a content security policy names it."""
        found = re.match(r"https?://(\{s\}\.)?[\w.-]+(:\d+)?(?=/)", self.url, re.ASCII)
        if not found or set(re.findall(r"\{(.*?)\}", self.url)) - {"s", "r"} != {"x", "y", "z"}:
            raise UserError("--tiles: give an address such as https://HOST/{z}/{x}/{y}.png")
        return found[0].replace("{s}", "*")

    @property
    def needs_referrer(self) -> bool:
        """OpenStreetMap's policy asks for a Referer header, which a page on disk cannot send."""
        return bool(re.search(r"[./](openstreetmap|osm)\.org(:\d+)?$", self.origin, re.IGNORECASE))
