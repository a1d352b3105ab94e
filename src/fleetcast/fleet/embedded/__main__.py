"""Runs the embedded model server in the foreground, for benchmarks and fault tests."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from fleetcast.errors import FleetcastError
from fleetcast.fleet.embedded import EmbeddedServer, fetch_model

_POSITIVE = click.IntRange(min=1)


@click.command()
@click.argument("spec")
@click.option("--port", type=click.IntRange(0, 65535), required=True, help="0 takes a free port.")
@click.option("--slots", type=_POSITIVE, default=4, show_default=True)
@click.option("--context-tokens", type=_POSITIVE, default=2048, show_default=True, help="Per slot.")
@click.option("--threads", type=_POSITIVE, help="By default one per core, up to 8.")
@click.option(
    "--log",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep llama.cpp's log in this file.",
)
def main(
    spec: str, port: int, slots: int, context_tokens: int, threads: int | None, log: Path | None
) -> None:
    """Serve the model SPEC on loopback, with no key, and print its base URL once it is up."""
    try:
        with TemporaryDirectory(prefix="fleetcast-") as scratch:
            server = EmbeddedServer(
                fetch_model(spec, base=Path.cwd()),
                slots=slots,
                context_tokens=context_tokens,
                threads=threads,
                log=log or Path(scratch, "server.log"),
                port=port,
                api_key="",
            )
            asyncio.run(_serve(server))
    except FleetcastError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)


async def _serve(server: EmbeddedServer) -> None:
    async with server:
        click.echo(f"llama.cpp is process {server.pid}", err=True)
        click.echo(server.base_url)
        raise await server.until_given_up()


if __name__ == "__main__":
    main()
