"""Wherever a signal finds the main thread, the command ends with one line."""

import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, os, signal, sys, time
from flink_job.cli import main, run, signals

def signal_now():
    os.kill(os.getpid(), signal.{})
    time.sleep(60)

def in_a_call_from_c(options):  # as while numba loads a kernel
    ctypes.CFUNCTYPE(None)(signal_now)()
    time.sleep(60)

def turned_into_another_error(options):
    try:
        signal_now()
    except KeyboardInterrupt:
        raise RuntimeError("Query interrupted")

def never_let_go(options):
    signals._DEADLINE_S = 0.1
    try:
        signal_now()
    except KeyboardInterrupt:
        time.sleep(60)

signals._DEADLINE_S = 600
run.execute = {}
sys.exit(main(["run", "in.csv", "--out", "out"]))
"""


@pytest.mark.parametrize(
    ("name", "where"),
    [
        ("SIGINT", "in_a_call_from_c"),
        ("SIGHUP", "turned_into_another_error"),
        ("SIGTERM", "never_let_go"),
    ],
)
def test_a_signal_is_never_lost(name, where):
    command = [sys.executable, "-c", PROGRAM.format(name, where)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "comove: interrupted\n")
