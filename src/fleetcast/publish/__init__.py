"""Seals a run, verifies it, and derives what may be published.

A site is built in this order: `public_view`, then `public_files` and `archived_cells`, then a
`Scanner` of the run's `private_strings` over every file, and last `write_checksums`.
"""

from fleetcast.publish.layout import archive_path
from fleetcast.publish.privacy import Scanner, private_strings
from fleetcast.publish.report import Report
from fleetcast.publish.sealing import Seal, seal
from fleetcast.publish.site_files import public_files, write_checksums
from fleetcast.publish.verification import verify
from fleetcast.publish.verified import archived_cells, public_view
from fleetcast.publish.view import PublicView

__all__ = [
    "PublicView",
    "Report",
    "Scanner",
    "Seal",
    "archive_path",
    "archived_cells",
    "private_strings",
    "public_files",
    "public_view",
    "seal",
    "verify",
    "write_checksums",
]
