"""Four lanes of aiohttp and nothing else: `bare_loop.py URL CALLS STUDY KEY`."""

import asyncio
import sys
from pathlib import Path

import aiohttp


async def main(url: str, calls: int, study: str, key: str) -> None:
    numbers = iter(range(calls))

    async def lane() -> None:
        for number in numbers:
            message = {"role": "user", "content": f"{study}\n\nQuestion {number}?"}
            body = {"model": "stand-in", "messages": [message]}
            async with http.post(f"{url}/chat/completions", json=body) as response:
                response.raise_for_status()
                await response.json()

    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as http:
        await asyncio.gather(*(lane() for _ in range(4)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]).read_text(), sys.argv[4]))
