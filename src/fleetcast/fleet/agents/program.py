"""An outside program as an agent, on its own recorded terminal. This is not a sandbox."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from fleetcast.capture import record
from fleetcast.errors import InputError, Stopped
from fleetcast.fleet.agents.briefing import answer_form, output_tokens
from fleetcast.fleet.agents.conversation import restored
from fleetcast.fleet.agents.member import GaveUp, Member
from fleetcast.fleet.answers import Answer, Malformed, read_document
from fleetcast.fleet.records import Request
from fleetcast.fleet.relay.calls import Judgement
from fleetcast.fleet.relay.failures import Cause, Failure
from fleetcast.fleet.relay.prompt import describe, output_limit
from fleetcast.fleet.relay.replies import Json, Reply, stored_completion
from fleetcast.fleet.textfile import read_text

TERMINAL = (80, 24)
_BASICS = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_PLACEHOLDER = re.compile(r"\{(base_url|api_key|model|prompt|output)\}")


class Program(Member):
    built_in = False
    _last_failure: Failure | None = None

    async def work(self) -> None:
        relay = self.fleet.relay
        async with self.fleet.programs:
            while True:
                await self._until_service_is_up()
                outages = sum(upstream.health.outages for upstream in relay.upstreams)
                try:
                    return await self._run_once()
                except GaveUp:
                    failure = self._last_failure
                    if failure and failure.cause is Cause.BUDGET:
                        raise Stopped(failure.message) from None
                    # A program that an outage wore out has not had its fair try.
                    if sum(upstream.health.outages for upstream in relay.upstreams) == outages:
                        raise

    def prepare(self, body: Json) -> Json:
        """Every request goes to the run's model, with an output limit that budgets can reserve."""
        limit = output_tokens(self.fleet.model, self.fleet.context_tokens)
        defaults = {} if output_limit(body) else {"max_tokens": limit}
        return body | defaults | {"model": self.fleet.relay.settings.model}

    def recall(self, body: Json) -> Json | None:
        """A program that is started again repeats its requests, which were already paid for."""
        if not self._interrupted_run:
            return None
        prompt = describe(body, self.fleet.relay.masker)
        for request in self._interrupted_run:
            if (request.parts, request.params) == (prompt.parts, prompt.params):
                self._interrupted_run.remove(request)
                return stored_completion(request, restored(self.store, request))
        return None

    def judge(self, request: Request, reply: Reply) -> Judgement:
        """The program's answer is its file, so no reply is itself accepted."""
        judgement = super().judge(request, reply)
        return Judgement("step") if judgement.outcome == "accepted" else judgement

    def refused(self, detail: str) -> None:
        """The program is told, and may carry on."""

    def gave_up(self, failure: Failure) -> None:
        self._last_failure = failure

    @cached_property
    def _interrupted_run(self) -> list[Request]:
        life = self.fleet.relay.books.life.number
        return [
            request
            for request in self.requests()
            if request.life < life and request.seq > self.record.first_try
            if request.outcome in ("step", "length_limited")
        ]

    async def _until_service_is_up(self) -> None:
        slots, accounts = self.fleet.relay.slots, self.fleet.relay.accounts[self.campaign]
        if reason := await slots.until_usable(accounts):
            raise Stopped(reason)

    async def _run_once(self) -> None:
        spec, relay = self.team.spec, self.fleet.relay
        folder = self._fresh_folder()
        self._last_failure = None
        self.moved("working")
        with self.token() as token, self._capture_folder() as capture:
            values = {
                "base_url": self.fleet.relay_url,
                "api_key": token,
                "model": relay.settings.model or "",
                "prompt": str(folder / "prompt.md"),
                "output": str(folder / "output.md"),
            }
            program, *arguments = spec.command or []
            try:
                ended = await record(
                    [
                        find_program(program, self.fleet.base),
                        *(_fill(a, values) for a in arguments),
                    ],
                    capture,
                    size=TERMINAL,
                    env=_environment(spec.env, values),
                    cwd=folder,
                    duration=spec.command_seconds,
                    # The terminal is published, so it may not show where things are either.
                    secrets=[*relay.masker.secrets, token, *self._private_places()],
                    append=True,
                )
            except InputError as error:
                raise GaveUp("program_failed", str(error)) from error
        if ended.timed_out:
            raise GaveUp(
                "program_timeout", f"it ran past command_seconds = {spec.command_seconds:g}"
            )
        if ended.exit_status != 0:
            refused = self._last_failure and self._last_failure.cause is Cause.REFUSED
            detail = f"the program ended with status {ended.exit_status}"
            raise GaveUp(Cause.REFUSED.value if refused else "program_failed", detail)
        self._take_output(folder / "output.md")

    def _take_output(self, path: Path) -> None:
        if path.is_symlink() or not path.is_file():
            raise GaveUp("no_output", "the program ended without writing FLEETCAST_OUTPUT")
        try:
            text = self.fleet.relay.masker.text(read_text(path))
            answer = read_document(text, self.record.form, self.team.texts)
        except (InputError, Malformed) as error:
            raise GaveUp("malformed", str(error)) from error
        with self.store.transaction():
            self.save("audit", Answer(text, answer.finding), None)
            self.moved("saved")

    def _fresh_folder(self) -> Path:
        folder = (self.fleet.folder.fleet / "work" / self.campaign / self.agent).resolve()
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "sources").mkdir(parents=True)
        listed = []
        for number, source in enumerate(self.team.campaign.sources, 1):
            original = f"sources/{number}-{source.name}"
            shutil.copyfile(self.fleet.folder.sources / source.sha256, folder / original)
            (folder / f"sources/{number}.txt").write_bytes(self.team.texts[number - 1].encode())
            listed.append(f"- sources/{number}.txt (the text of {original})")
        limit = output_tokens(self.fleet.model, self.fleet.context_tokens)
        sections = [
            self.team.briefing.instructions,
            "\n".join(["Sources, relative to the working folder:", *listed]),
            f"Your assignment: {self.record.question}",
            answer_form(self.record, limit),
        ]
        (folder / "prompt.md").write_bytes("\n\n".join(sections).encode() + b"\n")
        return folder

    def _private_places(self) -> list[str]:
        folders = (self.fleet.folder.root.resolve(), self.fleet.base.resolve(), Path.home())
        return [self.fleet.relay_url, *map(str, folders)]

    @contextmanager
    def _capture_folder(self) -> Iterator[Path]:
        if self.fleet.capture:
            yield self.fleet.folder.capture / f"{self.campaign}.{self.agent}"
        else:
            with tempfile.TemporaryDirectory() as discarded:
                yield Path(discarded)


def find_program(name: str, base: Path) -> str:
    """A name with a slash is relative to the campaign file; any other is looked up on PATH."""
    found = shutil.which(base.absolute() / name if "/" in name else name)
    if found is None:
        raise InputError(f"the program '{name}' was not found, or is not executable")
    return str(Path(found).absolute())


def _fill(text: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda name: values[name[1]], text)


def _environment(listed: list[str], values: dict[str, str]) -> dict[str, str]:
    environment = {"TERM": "xterm-256color"}
    for item in (*_BASICS, *listed):
        name, given, value = item.partition("=")
        if given or name in os.environ:
            environment[name] = _fill(value, values) if given else os.environ[name]
    return environment | {
        "OPENAI_BASE_URL": values["base_url"],
        "OPENAI_API_KEY": values["api_key"],
        "FLEETCAST_PROMPT": values["prompt"],
        "FLEETCAST_OUTPUT": values["output"],
    }
