"""Each kind of state as a release stored it, beside the value that it stood for."""

import json
from pathlib import Path

import numpy as np
import pytest

from flink_job.state.formats import arrays_of, decode

FORMAT_1 = Path(__file__).parents[1] / "formats" / "format-1" / "state"
RENAMED = {"doubts.": "jumps.", "doubt": "miss_chance", ".0.": ".clique.", ".1.": ".connected."}
KINDS = "messages progress clock reports tracks observed outlook watch groups facts ledger"


@pytest.mark.parametrize("kind", KINDS.split())
def test_format_1_opens_whole(kind):
    value = decode((FORMAT_1 / f"{kind}.bin").read_bytes())
    found = arrays_of(value)
    if kind == "clock":
        found |= {f"fixed.{flag}": text for flag, text in json.loads(value.fixed).items()}
    with np.load(FORMAT_1 / f"{kind}.npz") as expected:
        assert len(expected) >= 3
        for name, array in expected.items():
            for old, new in RENAMED.items():
                name = name.replace(old, new)
            if name.startswith("sighted."):  # they waited for a second forecast, as none does now
                continue
            value = found[name][:, :11] if name.endswith("traits") else found[name]
            np.testing.assert_array_equal(value, array, name, strict=True)
