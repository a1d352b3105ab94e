"""The ledger's rules a second time, slowly, sharing no code with the product.

It keeps only the list of accepted actions, as plain dicts, and answers each question by reading
that list again: fixed points in place of graph walks, and brute force in place of matching.
"""

from itertools import product


class NaiveLedger:
    def __init__(self):
        self.log = []

    def do(self, action):
        """The codes of the reasons against `action`, which is kept if there are none."""
        codes = {code for code, broken in getattr(self, action["type"])(action) if broken}
        if not codes:
            self.log.append(action)
        return codes

    def each(self, *types, **fields):
        return [
            action
            for action in self.log
            if action["type"] in types and all(action[k] == v for k, v in fields.items())
        ]

    def before(self, position):
        earlier = NaiveLedger()
        earlier.log = self.log[:position]
        return earlier

    def position(self, action):
        return next(i for i, other in enumerate(self.log) if other is action)

    # Claims and artifacts

    def claims(self):
        return {action["claim"]: action for action in self.each("add_claim")}

    def edges(self):
        return {(a["claim"], p) for a in self.each("add_claim") for p in a["depends_on"]} | {
            (a["claim"], a["premise"]) for a in self.each("add_dependency")
        }

    def closure(self, claims, *, upwards=False):
        edges = {edge[::-1] if upwards else edge for edge in self.edges()}
        found = set(claims)
        while more := {to for origin, to in edges if origin in found} - found:
            found |= more
        return found

    def standings(self):
        retracted = {action["claim"] for action in self.each("retract_claim")}
        return (
            dict.fromkeys(self.claims(), "active")
            | dict.fromkeys(self.closure(retracted, upwards=True), "invalidated_by_dependency")
            | dict.fromkeys(retracted, "retracted")
        )

    def verifiers(self, artifact):
        given = [a["by"].lower() for a in self.each("assert_artifact", artifact=artifact)]
        taken = [a["verifier"].lower() for a in self.each("revoke_assertion", artifact=artifact)]
        return {name for name in given if given.count(name) > taken.count(name)}

    # Goals

    def versions(self, goal):
        return self.each("create_goal", "revise_goal", goal=goal)

    def definition(self, goal):
        statement, roles, obligations = None, None, {}
        for version in self.versions(goal):
            statement, roles = version["statement"] or statement, version["roles"] or roles
            kept = {k: v for k, v in obligations.items() if k not in version.get("drop", ())}
            obligations = kept | version["obligations"]
        return statement, roles, obligations

    def discharges(self, goal):
        since, standings = self.position(self.versions(goal)[-1]), self.standings()
        return dict.fromkeys(self.definition(goal)[2]) | {
            a["obligation"]: a["claim"]
            for a in self.each("discharge", goal=goal)
            if self.position(a) > since and standings[a["claim"]] == "active"
        }

    def basis(self, goal):
        standings = self.standings()
        own = [a["claim"] for a in self.each("add_claim", goal=goal)]
        return self.closure(claim for claim in own if standings[claim] == "active")

    def content(self, goal):
        """Two candidates are the same exactly when this is."""
        basis = self.basis(goal)
        edges = sorted(edge for edge in self.edges() if edge[0] in basis)
        discharges = sorted(self.discharges(goal).items())
        return repr((goal, len(self.versions(goal)), discharges, sorted(basis), edges))

    def unverified(self, goal):
        claims = self.claims()
        return {a for c in self.basis(goal) for a in claims[c]["cites"] if not self.verifiers(a)}

    def state(self, goal):
        steps = {
            "create_goal": "draft",
            "revise_goal": "draft",
            "lock_goal": "locked",
            "activate_goal": "active",
            "nominate_goal": "candidate",
            "complete_goal": "complete",
        }
        last = self.each(*steps, goal=goal)[-1]
        state, position = steps[last["type"]], self.position(last)
        if state not in ("candidate", "complete"):
            return state
        if self.before(position).content(goal) != self.content(goal):
            return "active"
        revocations = [self.position(a) for a in self.each("revoke_assertion")]
        lapsed = any(self.before(at + 1).unverified(goal) for at in revocations if at > position)
        return "candidate" if lapsed else state

    def reworded_since(self, claim, obligation):
        goal, made = claim["goal"], self.position(claim)
        later = [self.position(v) + 1 for v in self.versions(goal) if self.position(v) > made]
        definitions = [self.before(at).definition(goal) for at in [made, *later]]
        return len({(d[0], d[2].get(obligation)) for d in definitions}) > 1

    # The rules: pairs of a code and whether it applies

    def in_state(self, goal, *allowed):
        yield "wrong_goal_state", self.state(goal) not in allowed

    def usable(self, claims):
        standings = self.standings()
        for claim in claims:
            yield "unknown_claim", claim not in standings
            yield "claim_not_active", standings.get(claim, "active") != "active"

    def create_goal(self, a):
        yield "goal_exists", self.versions(a["goal"])

    def revise_goal(self, a):
        yield "unknown_obligation", set(a["drop"]) - set(self.definition(a["goal"])[2])

    def lock_goal(self, a):
        yield from self.in_state(a["goal"], "draft")
        yield "no_obligations", not self.definition(a["goal"])[2]

    def activate_goal(self, a):
        yield from self.in_state(a["goal"], "locked", "candidate", "complete")

    def nominate_goal(self, a):
        yield from self.in_state(a["goal"], "active")
        yield "open_obligation", None in self.discharges(a["goal"]).values()

    def import_artifact(self, a):
        yield "artifact_exists", self.each("import_artifact", artifact=a["artifact"])

    def assert_artifact(self, a):
        yield "unknown_artifact", not self.each("import_artifact", artifact=a["artifact"])
        yield "assertion_exists", a["by"].lower() in self.verifiers(a["artifact"])

    def revoke_assertion(self, a):
        known = self.each("import_artifact", artifact=a["artifact"])
        asserted = a["verifier"].lower() in self.verifiers(a["artifact"])
        yield "unknown_assertion" if known else "unknown_artifact", not asserted

    def add_claim(self, a):
        yield from self.in_state(a["goal"], "active")
        yield from self.usable(set(a["depends_on"]) - {a["claim"]})
        yield "claim_exists", a["claim"] in self.claims()
        yield "dependency_cycle", a["claim"] in a["depends_on"]
        yield "unknown_obligation", set(a["proves"]) - set(self.definition(a["goal"])[2])
        for artifact in a["cites"]:
            yield "unknown_artifact", not self.each("import_artifact", artifact=artifact)

    def add_dependency(self, a):
        ends = list(self.usable([a["claim"], a["premise"]]))
        yield from ends
        if not any(broken for _, broken in ends):
            yield from self.in_state(self.claims()[a["claim"]]["goal"], "active")
            yield "dependency_exists", (a["claim"], a["premise"]) in self.edges()
            yield "dependency_cycle", a["claim"] in self.closure([a["premise"]])

    def retract_claim(self, a):
        yield from self.usable([a["claim"]])

    def discharge(self, a):
        discharges, claim = self.discharges(a["goal"]), self.claims().get(a["claim"])
        yield from self.in_state(a["goal"], "active")
        yield from self.usable([a["claim"]])
        yield "unknown_obligation", a["obligation"] not in discharges
        if claim and a["obligation"] in discharges:
            proves = claim["goal"] == a["goal"] and a["obligation"] in claim["proves"]
            yield "already_discharged", discharges[a["obligation"]]
            yield "claim_does_not_prove", not proves
            yield "obligation_reworded", proves and self.reworded_since(claim, a["obligation"])

    def review(self, a):
        yield from self.in_state(a["goal"], "candidate")
        yield "unknown_role", a["role"] not in self.definition(a["goal"])[1]
        if self.state(a["goal"]) in ("candidate", "complete"):
            yield "wrong_candidate", a["content"] != self.content(a["goal"])

    def complete_goal(self, a):
        goal = a["goal"]
        yield from self.in_state(goal, "candidate")
        yield "open_obligation", None in self.discharges(goal).values()
        yield "missing_verified_authority", self.unverified(goal)
        if self.state(goal) not in ("candidate", "complete"):
            return
        content, panels = self.content(goal), []
        for role in self.definition(goal)[1]:
            reviews = self.each("review", goal=goal, role=role)
            latest = {(r["content"], r["by"].lower()): r["verdict"] for r in reviews}
            now = {who: verdict for (of, who), verdict in latest.items() if of == content}
            yield "failed_review", "fail" in now.values()
            yield "stale_review" if "pass" in latest.values() else "missing_review", not now
            if set(now.values()) == {"pass"}:
                panels.append(now)
        distinct = any(len(set(panel)) == len(panel) for panel in product(*panels))
        yield "reviewers_not_distinct", not distinct
