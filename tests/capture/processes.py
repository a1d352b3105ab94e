"""Looks at the processes that a test started."""

import subprocess


def has_ended(pid: int) -> bool:
    """An orphan may stay a zombie where nothing collects it."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")
