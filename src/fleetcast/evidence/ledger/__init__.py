"""The claim ledger: claims that fall when their support does.

The names below, with the actions in `actions`, are the API. The other modules are private.
"""

from fleetcast.evidence.ledger import actions
from fleetcast.evidence.ledger.check_result import CheckSummary, summarise_check
from fleetcast.evidence.ledger.export import check_export, export_ledger, summarise_export
from fleetcast.evidence.ledger.reasons import Refused
from fleetcast.evidence.ledger.views import Summary
from fleetcast.evidence.ledger.workspace import Ledger

__all__ = [
    "CheckSummary",
    "Ledger",
    "Refused",
    "Summary",
    "actions",
    "check_export",
    "export_ledger",
    "summarise_check",
    "summarise_export",
]
