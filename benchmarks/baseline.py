"""The first release, in an environment of its own, to be timed beside this one."""

import functools
import os
import subprocess
import sys
from pathlib import Path

COMMIT = "0225c81"
_ROOT = Path(__file__).parents[1]


@functools.cache
def first_release():
    """Its `comove` command. It is built from this clone's history, unless BASELINE names it."""
    if given := os.environ.get("BASELINE"):
        return Path(given)
    folder = _ROOT / "out" / COMMIT
    python, uv = folder / ".venv/bin/python", Path(sys.executable).with_name("uv")
    if not (ready := folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for command in (
            ("git", "-C", _ROOT, "archive", "--output", folder / "source.tar", COMMIT),
            ("tar", "-xf", "source.tar"),
            (uv, "venv", "--quiet", "--clear", "--no-project", "--python", ">=3.11,<3.13"),
            (uv, "pip", "install", "--quiet", "--no-config", "--python", python, "--editable", "."),
            (python, "-m", "flink_job.runtime.warm_up"),
        ):
            subprocess.run(command, cwd=folder, check=True)
        ready.touch()
    return python.with_name("comove")
