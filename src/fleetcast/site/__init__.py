"""The static site, built from a run's public view and its renders."""

from fleetcast.site.building import build_into, build_site
from fleetcast.site.publishing import publish

__all__ = ["build_into", "build_site", "publish"]
