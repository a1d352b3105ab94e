from contextlib import ExitStack

import pytest

from tests.standin import StandIn


@pytest.fixture
def stand_in():
    """Starts stand-in model servers that last until the test ends."""
    with ExitStack() as stack:
        yield lambda *script, **options: stack.enter_context(StandIn(*script, **options))
