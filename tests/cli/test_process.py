"""The command as a process of its own: what it listens on, and what it leaves behind."""

import ipaddress
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.flink


def start_demo(out, *flags):
    command = [sys.executable, "-m", "flink_job", "demo", "--out", out, "--parallelism", "2"]
    return psutil.Popen(
        [*command, *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_the_demo_shows_a_forecast_and_listens_on_loopback_only(tmp_path):
    demo, listening = start_demo(tmp_path / "a folder #1"), set()
    while demo.poll() is None:
        try:
            for process in (demo, *demo.children(recursive=True)):
                listening |= {c.laddr for c in process.net_connections() if not c.raddr}
        except psutil.Error:
            pass  # it ended while we looked
        time.sleep(0.05)
    shown, errors = demo.communicate()
    assert (demo.returncode, errors) == (0, "")
    assert all(text in shown for text in ("Groups forecast at", "emerged"))
    assert json.loads((tmp_path / "a folder #1" / "summary.json").read_text())["predictions"]
    assert len(listening) >= 3
    for ip, _ in listening:
        address = ipaddress.ip_address(ip)
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_an_interrupted_run_leaves_the_earlier_results(tmp_path):
    earlier = {name: f"the earlier {name}" for name in ("summary.json", "clusters.jsonl")}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    demo = start_demo(tmp_path, "--overwrite")
    while (
        not (tmp_path / "flink.log").exists()
        or "RUNNING" not in (tmp_path / "flink.log").read_text()
    ):
        assert demo.poll() is None
        time.sleep(0.05)
    children = demo.children(recursive=True)
    demo.send_signal(signal.SIGTERM)
    assert demo.communicate() == ("", "comove: interrupted\n")
    assert demo.returncode == 130
    (tmp_path / "flink.log").unlink()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == earlier
    assert psutil.wait_procs(children, timeout=20)[1] == []
