"""The process that holds llama.cpp.

It reads its settings as one line of standard input, so that the key is on no command line, and
prints its port once the model is loaded. It ends when its input does, which is also what happens
when its parent is killed.
"""

import os
import sys
import threading
from typing import Any

import msgspec

LOOPBACK = "127.0.0.1"
# llama.cpp keeps the prompts of idle slots for reuse, by default in up to 8 GiB.
PROMPT_CACHE_MIB = 512


class Settings(msgspec.Struct, frozen=True):
    model_path: str
    model_name: str
    port: int
    api_key: str
    slots: int
    context_tokens: int
    threads: int


def main() -> None:
    settings = msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings)
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    to_parent = os.dup(1)
    os.dup2(2, 1)  # Whatever llama.cpp prints belongs in the log.

    import xllamacpp

    try:
        server = xllamacpp.Server(_parameters(xllamacpp.CommonParams(), settings))
    except RuntimeError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os.write(to_parent, f"{server.listening_address.rpartition(':')[2]}\n".encode())
    watcher.join()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    # An orderly shutdown would wait for replies that nobody is left to read.
    os._exit(0)


def _parameters(parameters: Any, settings: Settings) -> Any:
    parameters.model.path = settings.model_path
    parameters.model_alias = {settings.model_name}  # Otherwise replies name the local path.
    parameters.hostnames = [LOOPBACK]
    parameters.port = settings.port
    parameters.api_keys = [settings.api_key] if settings.api_key else []
    parameters.offline = True
    parameters.ui = False
    parameters.n_parallel = settings.slots
    parameters.n_ctx = settings.slots * settings.context_tokens
    parameters.cache_ram_mib = PROMPT_CACHE_MIB
    for pool in (parameters.cpuparams, parameters.cpuparams_batch):
        pool.n_threads = settings.threads
        pool.poll = 0  # For builds without OpenMP: idle threads sleep instead of spinning.
    return parameters


if __name__ == "__main__":
    main()
