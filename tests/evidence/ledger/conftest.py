import pytest

from fleetcast.evidence.ledger import Ledger
from tests.evidence.ledger import seeds


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path, create=True, clock=lambda: 1.5) as opened:
        seeds.build(opened)
        yield opened
