"""The claim ledger: claims that fall when their support does."""

from fleetcast.evidence.ledger import actions
from fleetcast.evidence.ledger.reasons import Refused
from fleetcast.evidence.ledger.workspace import Ledger

__all__ = ["Ledger", "Refused", "actions"]
