"""Runs a program and measures it from outside. Needs Linux."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FLEETCAST = [sys.executable, "-m", "fleetcast"]
# Bytecode is cached, as it is after an ordinary installation.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Measured:
    wall: float
    cpu: float  # With its children.
    peak_mb: float  # Of the process alone.


def measure(command: Sequence[object], **options: Any) -> Measured:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": ENVIRONMENT}
    started, peak = time.monotonic(), 0.0
    process = subprocess.Popen([str(word) for word in command], **{"cwd": ROOT} | quiet | options)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, peak_mb(process.pid))
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Measured(time.monotonic() - started, ended[2].ru_utime + ended[2].ru_stime, peak)


def peak_mb(pid: int) -> float:
    """From /proc, because the peak in `rusage` includes the parent's from before the exec."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def print_row(*cells: object) -> None:
    texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)
