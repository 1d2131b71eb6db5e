"""What is known of the objects, and which of them take part."""

from dataclasses import dataclass

from flink_job.errors import UserError
from flink_job.kinds import NO_VESSELS, UNKNOWN, kind_of
from flink_job.settings.forms import Form, setting

Kinds = tuple[str, ...]


def _kinds(text: str) -> Kinds:
    words = [word for word in text.split(",") if word.strip()]
    if ":" in text:
        raise ValueError("give kinds such as tug,pilot; sides are for --between")
    return tuple(sorted({kind_of(word) or UNKNOWN for word in words}))


def _kinds_or(empty: str) -> Form:
    return Form(
        "KIND,...",
        lambda text: () if text.strip().lower() == empty else _kinds(text),
        lambda kinds: ",".join(kinds) or empty,
    )


def _sides(text: str) -> tuple[Kinds, Kinds]:
    one, _, other = text.partition(":")
    if text.count(":") != 1 or not (_kinds(one) and _kinds(other)):
        raise ValueError("give two sides, such as pilot,tug:cargo,tanker")
    return _kinds(one), _kinds(other)


_SIDES = Form("KIND,...:KIND,...", _sides, lambda sides: ":".join(map(",".join, sides)))


@dataclass(frozen=True)
class ObjectSettings:
    TITLE = "objects and their kinds"

    objects: str | None = setting(
        None, "objects", Form("FILE", str), "a table of ids with a name, kind or length"
    )
    kinds: tuple[str, ...] = setting((), "kinds", _kinds_or("all"), "only these kinds take part")
    skip_kinds: tuple[str, ...] = setting(
        NO_VESSELS, "skip-kinds", _kinds_or("none"), "these kinds take no part"
    )
    between: tuple[Kinds, Kinds] | None = setting(
        None, "between", _SIDES, "only clusters with a member of each side"
    )

    @property
    def asked_kinds(self) -> Kinds:
        """They take part even if they are among those skipped by default."""
        one, other = self.between or ((), ())
        return tuple(sorted({*self.kinds, *one, *other}))

    def check(self) -> None:
        if both := sorted(set(self.skip_kinds).intersection(self.asked_kinds) - set(NO_VESSELS)):
            raise UserError(
                f"--skip-kinds leaves out {both[0]}, which --kinds or --between asks for"
            )
