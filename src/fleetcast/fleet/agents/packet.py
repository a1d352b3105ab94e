"""What a reviewer is shown."""

from msgspec import Struct

from fleetcast.fleet.agents.briefing import output_tokens
from fleetcast.fleet.agents.member import Member
from fleetcast.fleet.agents.requirements import Evaluation, Evidence, evaluate
from fleetcast.fleet.records import Blob
from fleetcast.fleet.relay.prompt import BYTES_PER_TOKEN
from fleetcast.fleet.relay.replies import Json
from fleetcast.fleet.spec import ReviewSpec

_STALL = (
    "The auditor has taken many steps without progress, and is still working. "
    "Give as findings the one or two things that it should do next."
)


class Packet(Struct):
    text: str
    evaluations: list[Evaluation]
    omitted: dict[str, str]  # The hash of each artifact that did not fit, by its id.
    fetch_bytes: int


def open_findings(member: Member) -> dict[str, Json]:
    """Unresolved review findings by id, each with the notes that answer it."""
    findings: dict[str, Json] = {}
    for review in member.entries("review"):
        findings = {k: v for k, v in findings.items() if k not in review.data["resolved"]}
        findings |= {k: {"text": v, "answers": []} for k, v in review.data["findings"].items()}
    for result in member.entries("tool_result"):
        if result.data.get("answers") in findings:
            findings[result.data["answers"]]["answers"].append(result.data["note"])
    return findings


def build_packet(member: Member, subject: str, spec: ReviewSpec) -> Packet:
    evidence = _evidence(member)
    evaluations = [evaluate(each, evidence) for each in spec.requirement if subject == "answer"]
    sections = [
        f"Campaign brief:\n{member.team.campaign.brief}",
        f"The auditor's assignment: {member.record.question}",
        f"The auditor's answer:\n{evidence.answer}" if subject == "answer" else _STALL,
    ]
    if evaluations:
        sections.append("Requirements, as evaluated:\n" + "\n".join(map(str, evaluations)))
    sections += [
        f"Earlier finding {name}: {finding['text']}\n"
        f"Answered by: {'; '.join(finding['answers']) or 'no note'}"
        for name, finding in open_findings(member).items()
    ]
    allowed = spec.packet_bytes
    if context := member.fleet.context_tokens:
        # Half the context stays free for what the reviewer fetches.
        free = context - output_tokens(member.fleet.model, context)
        allowed = min(allowed, free * BYTES_PER_TOKEN // 2)
    room, omitted = allowed - sum(len(section.encode()) for section in sections), {}
    for name, text in _artifacts(member).items():
        if (size := len(text.encode())) <= room:
            sections.append(f"Artifact {name}:\n{text}")
            room -= size
        else:
            omitted[name] = member.keep(text)
    if omitted:
        sections.append(f"Artifacts omitted for room, which you may ask for: {', '.join(omitted)}")
    return Packet("\n\n".join(sections), evaluations, omitted, allowed // 2)


def _evidence(member: Member) -> Evidence:
    audit = next(iter(member.outputs("audit")), None)
    finding = audit.finding if audit else None
    results = [entry for entry in member.entries("tool_result") if entry.data["ok"]]
    noted_quote = any(entry.data.get("quote") for entry in results)
    return Evidence(
        answer=audit.text if audit else "",
        verdict=finding.verdict if finding else None,
        quote_found=finding.found is not None if finding else noted_quote,
        tools_used=frozenset(entry.name or "" for entry in results),
    )


def _artifacts(member: Member) -> dict[str, str]:
    """The newest tool results first, then the sources as the auditor was shown them."""
    texts, artifacts = member.team.texts, {}
    for number, entry in reversed(list(enumerate(member.entries("tool_result"), 1))):
        stored = member.store.one(Blob, sha256=entry.data["sha256"])
        artifacts[f"result-{number}"] = f"{entry.name}: {stored.text}"
    if member.record.passages is None:
        return artifacts | {f"source-{number}": text for number, text in enumerate(texts, 1)}
    return artifacts | {
        f"passage-{number}": texts[span.source][span.start : span.end]
        for number, span in enumerate(member.record.passages, 1)
    }
