"""Install the package as a user would, away from the checkout and without torch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).parents[1]
API = """
import pandas as pd
import comove
from flink_job import api
from flink_job.cli.demo import SAMPLE

assert comove.run is api.run and comove.NOAA_SAMPLE.exists()
assert len(api.run(pd.read_csv(SAMPLE, dtype={"id": str}), model="harbour").forecasts) > 100
"""


def test_the_wheel_runs_the_demo_without_torch(tmp_path):
    def run(*command, **more):
        subprocess.run(command, cwd=tmp_path, check=True, text=True, **more)

    ignored = shutil.ignore_patterns(".*", "out", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    uv, python = (sys.executable, "-m", "uv", "--quiet"), tmp_path / "env" / "bin" / "python"
    run(*uv, "build", "--python", sys.executable, "--out-dir", "dist", "source")
    run(*uv, "venv", "--python", sys.executable, "env")
    # The README's command. Unless uv has kept its build of Flink, it needs make's JAVA_HOME.
    install = ("pip", "install", "--python", python, "--overrides", "-")
    run(*uv, *install, *tmp_path.glob("dist/*.whl"), input="pandas>=3.1")
    shutil.rmtree(tmp_path / "source")
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))
    run(python.with_name("comove"), "demo")
    assert json.loads((tmp_path / "comove-demo" / "summary.json").read_text())["lines"]["forecasts"]
    assert (tmp_path / "comove-demo" / "report.html").exists()
    run(python, "-c", API)
    shutil.rmtree(tmp_path / "env")
