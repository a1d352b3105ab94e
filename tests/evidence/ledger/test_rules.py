import sys
from itertools import pairwise

import pytest

from fleetcast.errors import InputError
from fleetcast.evidence.ledger import actions
from tests.evidence.ledger.seeds import ARTIFACT, claim, do, nominate, refusal, start_goal

COMPLETE = actions.CompleteGoal("seeds")
REVOKE = actions.RevokeAssertion(ARTIFACT, "verifier-1", "Trays were swapped.")


def standings(ledger):
    return {claim.id: claim.standing for claim in ledger.summary().claims}


def test_revoking_the_only_assertion_blocks_completion_and_leaves_claims_active(ledger):
    nominate(ledger)
    do(ledger, REVOKE)
    assert refusal(ledger, COMPLETE) == [("missing_verified_authority", ARTIFACT)]
    assert set(standings(ledger).values()) == {"active"}
    assert ledger.summary().artifacts[0].authority == "revoked"
    do(ledger, actions.AssertArtifact(ARTIFACT, "Counted from photographs."), "verifier-2")
    assert do(ledger, COMPLETE).goals == {"seeds": "complete"}


def test_a_complete_goal_falls_only_with_the_last_assertion(ledger):
    do(ledger, actions.AssertArtifact(ARTIFACT, "Recounted."), "verifier-2")
    nominate(ledger)
    do(ledger, COMPLETE)
    assert do(ledger, REVOKE).goals == {}
    last = actions.RevokeAssertion(ARTIFACT, "verifier-2", "Agreed.")
    assert do(ledger, last).goals == {"seeds": "candidate"}


def test_retraction_reaches_through_a_chain_deeper_than_the_stack_into_another_goal(ledger):
    links = ["conclusion", *(f"step-{n}" for n in range(sys.getrecursionlimit() * 2))]
    start_goal(ledger, "harvest")
    with ledger.transaction():
        for premise, name in pairwise(links):
            do(ledger, claim(name, premise, goal="harvest", proves=("compare",)))
    do(ledger, claim("bystander"))
    do(ledger, actions.Discharge("harvest", "compare", links[-1]))
    closing = actions.AddDependency("premise", links[-1])
    assert refusal(ledger, closing) == [("dependency_cycle", "premise")]
    do(ledger, actions.NominateGoal("harvest"))

    effects = do(ledger, actions.RetractClaim("premise", "Trays were swapped."))

    assert effects.goals == {"harvest": "active"}
    assert effects.reopened == {"seeds": ["compare"], "harvest": ["compare"]}
    fallen = dict.fromkeys(links, "invalidated_by_dependency")
    assert standings(ledger) == fallen | {"premise": "retracted", "bystander": "active"}
    assert {c.invalidated_by for c in ledger.summary().claims if c.id in fallen} == {"premise"}


def test_each_obstacle_to_completion_is_named(ledger):
    candidate = nominate(ledger, reviewers=(1, 1))
    do(ledger, actions.Review("seeds", candidate, "scope", "fail", "One species."), "reviewer-2")
    do(ledger, REVOKE)
    assert refusal(ledger, COMPLETE) == [
        ("missing_verified_authority", ARTIFACT),
        ("missing_review", "reproduction"),
        ("failed_review", "scope"),
        ("reviewers_not_distinct", "method"),
    ]


def test_a_reviewer_of_two_roles_is_counted_in_the_one_that_needs_them(ledger):
    candidate = nominate(ledger, reviewers=(1, 1, 3, 4))
    do(ledger, actions.Review("seeds", candidate, "evidence", "pass"), "reviewer-2")
    assert do(ledger, COMPLETE).goals == {"seeds": "complete"}


def test_passes_do_not_carry_over_to_a_changed_candidate(ledger):
    first = nominate(ledger)
    do(ledger, actions.ActivateGoal("seeds"))
    do(ledger, claim("afterthought"))
    assert nominate(ledger, reviewers=()) != first
    assert refusal(ledger, COMPLETE) == [("stale_review", r) for r in actions.DEFAULT_ROLES]
    late = actions.Review("seeds", first, "method", "pass")
    assert refusal(ledger, late) == [("wrong_candidate", first)]


def test_nominating_again_does_not_shed_a_failed_review(ledger):
    candidate = nominate(ledger)
    do(ledger, actions.Review("seeds", candidate, "scope", "fail"), "reviewer-5")
    do(ledger, actions.ActivateGoal("seeds"))
    assert nominate(ledger) == candidate
    assert refusal(ledger, COMPLETE) == [("failed_review", "scope")]


def test_a_claim_cannot_discharge_an_obligation_that_was_reworded_after_it(ledger):
    revision = actions.ReviseGoal("seeds", obligations={"compare": "Compare three trays."})
    assert do(ledger, revision).reopened == {"seeds": ["compare"]}
    do(ledger, actions.LockGoal("seeds"))
    do(ledger, actions.ActivateGoal("seeds"))
    discharge = actions.Discharge("seeds", "compare", "conclusion")
    assert refusal(ledger, discharge) == [("obligation_reworded", "compare")]
    assert ledger.context("seeds").goal.version == 2


def test_context_has_premises_from_other_goals_and_none_of_their_other_claims(ledger):
    start_goal(ledger, "harvest")
    do(ledger, claim("yield", "premise", goal="harvest"))
    context = ledger.context("harvest")
    assert [claim.id for claim in context.claims] == ["premise", "yield"]
    assert [(edge.claim, edge.premise) for edge in context.edges] == [("yield", "premise")]


def test_an_unknown_goal_is_refused(ledger):
    assert refusal(ledger, actions.LockGoal("snails")) == [("unknown_goal", "snails")]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: actions.CreateGoal("two words", "Text."), "goal 'two words' must be"),
        (lambda: actions.CreateGoal("snails\n", "Text."), "must be 1 to 200"),
        (lambda: actions.CreateGoal("snails", " "), "statement is empty"),
        (lambda: actions.CreateGoal("snails", "x" * 10_001), "limit is 10000"),
        (lambda: actions.CreateGoal("snails", "\x1b[2J"), "control character"),
        (lambda: actions.CreateGoal("snails", "caf\udce9"), "not valid UTF-8"),
        (lambda: actions.CreateGoal("snails", "Text.", roles=()), "1 to 32 review roles"),
        (lambda: actions.CreateGoal("snails", "Text.", roles=("a", "a")), "role a is given twice"),
        (lambda: actions.CreateGoal("snails", "Text.", roles="ab"), "malformed"),
        (lambda: actions.LockGoal("caf\udce9"), "goal 'caf"),
        (lambda: actions.RetractClaim("\u202e", "Text."), "claim '"),
        (lambda: actions.ReviseGoal("seeds"), "must change"),
        (lambda: actions.AddClaim("c", "seeds", "Text.", "observed", ()), "at least one artifact"),
        (lambda: actions.AddClaim("c", "seeds", "Text.", "observed", ("ab",)), "not a SHA-256"),
        (lambda: actions.AddClaim("c", "seeds", "Text.", "certain", (ARTIFACT,)), "grade"),
        (lambda: actions.ImportArtifact("0" * 64, "data"), "needs its bytes"),
    ],
)
def test_malformed_actions_are_bad_input_and_leave_no_event(ledger, make, cause):
    before = ledger.summary()
    with pytest.raises(InputError, match=cause):
        do(ledger, make())
    assert ledger.summary() == before
