"""The static site, built from a run's public view and its renders."""

from fleetcast.site.building import Site, build_into, build_site
from fleetcast.site.publishing import Publication, publish

__all__ = ["Publication", "Site", "build_into", "build_site", "publish"]
