"""The relay's state in Prometheus's text format. No label holds a user's text."""

from fleetcast.fleet.records import OUTCOMES
from fleetcast.fleet.relay.core import Relay
from fleetcast.fleet.relay.health import State
from fleetcast.fleet.status import status_of


def metrics_page(relay: Relay) -> str:
    status = status_of(relay.books.store, alive=True)
    healths = {f'{{upstream="{each.name}"}}': each.health for each in relay.upstreams}
    tokens = {
        kind: getattr(status.usage, kind) for kind in ("input", "cached", "output", "reasoning")
    }
    families: dict[tuple[str, str], dict[str, float]] = {
        ("requests_total", "Attempts sent upstream, by outcome."): {
            f'{{outcome="{name}"}}': getattr(status.requests, name) for name in OUTCOMES
        },
        ("tokens_total", "Tokens as the server reported them."): {
            f'{{kind="{kind}"}}': count for kind, count in tokens.items() if count is not None
        },
        ("unknown_usage_total", "Attempts without usage."): {"": status.usage.unknown_requests},
        ("never_sent_total", "Requests refused or cancelled here."): {"": status.never_sent},
        ("probes_total", "Readiness probes."): {"": status.probes},
        ("provider_wait_seconds_total", "Time with every upstream blocked."): {
            "": status.seconds.provider_wait
        },
        ("queued", "Calls waiting for a slot."): {"": len(relay.slots.queue)},
        ("in_flight", "Slots in use."): {label: h.busy for label, h in healths.items()},
        ("slots", "Calls allowed at once now."): {label: h.overlap for label, h in healths.items()},
        ("ready", "1 while the upstream is given work."): {
            label: int(h.state is State.READY) for label, h in healths.items()
        },
    }
    lines = []
    for (name, meaning), samples in families.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP fleetcast_{name} {meaning}", f"# TYPE fleetcast_{name} {kind}"]
        lines += [f"fleetcast_{name}{labels} {value}" for labels, value in samples.items()]
    return "\n".join(lines) + "\n"
