"""A trained model on disk: a folder with `model.json`, a card and data files. It holds no code."""

import importlib.resources
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from flink_job.errors import UserError

FORMAT = 1
FILE_NAME = "model.json"
FILES = {"auto": "tracks.npz", "gru": "gru.onnx", "routes": "routes.npz"}


def bundled(name: str) -> Path:
    return Path(str(importlib.resources.files("flink_job.models")), name)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    trained_from: str
    trained_until: str
    horizon_s: float  # the longest horizon it was trained for
    reach_s: float  # the longest time from a last report: the horizon and a silence before it
    typical_speed_mps: float  # the scale of its distances and speeds
    top_speed_mps: float  # it has seen next to nothing faster

    @staticmethod
    def open(model: str) -> "Bundle":
        """`model` is a folder, or `harbour` for the bundled one."""
        folder = Path(model)
        if model == "harbour":
            folder = bundled(model)
        try:
            facts = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
            if facts.pop("format") > FORMAT:
                raise UserError(f"--model {model} comes from a later release; upgrade comove")
            return Bundle(folder.resolve(), **facts)
        except OSError:
            raise UserError(
                f"--model {model}: found no {FILE_NAME} there; "
                "give a folder written by comove train, or harbour"
            ) from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{folder / FILE_NAME} is damaged; train the model again") from None

    def predictors(self) -> list[str]:
        return [name for name, file in FILES.items() if (self.folder / file).exists()]

    def save(self) -> None:
        facts = {"format": FORMAT, **asdict(self)}
        del facts["folder"]
        (self.folder / FILE_NAME).write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")
