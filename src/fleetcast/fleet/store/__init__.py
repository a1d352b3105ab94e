"""The run store: one SQLite file that is the only truth about a run."""

from fleetcast.fleet.store.database import Store
from fleetcast.fleet.store.folder import StoreFolder, open_store

__all__ = ["Store", "StoreFolder", "open_store"]
