"""Seals a run, verifies it, and derives what may be published."""

from fleetcast.publish.sealing import seal
from fleetcast.publish.verification import verify
from fleetcast.publish.verified import public_view

__all__ = ["public_view", "seal", "verify"]
