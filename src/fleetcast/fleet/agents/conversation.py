"""Chat messages, as built-in agents put them together again from the store."""

from fleetcast.fleet.records import Reasoning, Request
from fleetcast.fleet.relay.replies import REASONING_FIELDS, Json
from fleetcast.fleet.store import Store


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def tool_message(call_id: str, text: str) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def steering_text(text: str) -> str:
    return f"The operator adds this to your assignment, which still stands: {text}"


def restored(store: Store, request: Request) -> Json:
    """A stored reply with its reasoning, which some providers demand back."""
    kept = store.last(Reasoning, request_id=request.id)
    fields = kept.fields if kept else {}
    message = (request.reply or {}) | {k: fields[k] for k in REASONING_FIELDS if k in fields}
    if not message.get("tool_calls"):
        message["content"] = message.get("content") or "(an empty reply)"
    return message
