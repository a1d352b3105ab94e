import pytest

from tests.fleet.agents.scripts import Case
from tests.standin import StandIn


@pytest.fixture
def case(tmp_path):
    with StandIn() as server:
        yield Case(tmp_path, server)
