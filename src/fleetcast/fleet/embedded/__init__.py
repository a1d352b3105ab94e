"""A model that runs on this machine: fetching it, and serving it with llama.cpp."""

from fleetcast.fleet.embedded.fetch import ModelFile, fetch_model
from fleetcast.fleet.embedded.server import EmbeddedServer

__all__ = ["EmbeddedServer", "ModelFile", "fetch_model"]
