"""A model that runs on this machine: fetching it, and serving it with llama.cpp."""

from fleetcast.fleet.embedded.fetch import fetch_model
from fleetcast.fleet.embedded.server import EmbeddedServer

__all__ = ["EmbeddedServer", "fetch_model"]
