"""Connections to model servers.

A request written to a connection that the server has just closed fails, with no way to tell
whether it was seen. So connections are kept only briefly, and not at all for a server that is
known to close them unannounced.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

_IDLE_SECONDS = 2  # Servers commonly close an idle connection after five.


@dataclass(frozen=True)
class Connections:
    reused: aiohttp.ClientSession
    fresh: aiohttp.ClientSession


@asynccontextmanager
async def open_connections() -> AsyncIterator[Connections]:
    async with (
        _session(aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)) as reused,
        _session(aiohttp.TCPConnector(limit=0, force_close=True)) as fresh,
    ):
        yield Connections(reused, fresh)


def _session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    """Each attempt sets its own time limit, and the slots limit the connections."""
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=15),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
