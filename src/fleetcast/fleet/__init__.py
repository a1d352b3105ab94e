"""Campaign files, sources, the run store, the relay, agents, the runner and the live view.

Names load on first use, so that the live view starts without the runner's libraries.
"""

from typing import TYPE_CHECKING

from fleetcast.lazy import lazy_names

if TYPE_CHECKING:
    from fleetcast.fleet.agents.user_tools import Check
    from fleetcast.fleet.runner import run_fleet
    from fleetcast.fleet.status import read_status
    from fleetcast.fleet.steering import steer
else:
    __getattr__ = lazy_names(
        __name__,
        runner="run_fleet",
        status="read_status",
        steering="steer",
        **{"agents.user_tools": "Check"},
    )

__all__ = ["Check", "read_status", "run_fleet", "steer"]
