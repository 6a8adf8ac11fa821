import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.core.graph import Theorem
from graphmind_jax.core.machine import from_plan
from graphmind_jax.core.problem import AnswerKind, Problem
from graphmind_jax.core.requests import Completion, Embed, Vectors
from graphmind_jax.theorems import extraction
from graphmind_jax.theorems.writing import Assignment, named_label, read_chain, write_chain

PROBLEM = Problem("p", "A van holds 8 crates. Today Zoe has 3 vans. How many crates has Zoe?")
RULES = (Theorem("sum", "Add the parts."), Theorem("product", "Multiply size by count."))


def play(plan, item, reply, encoder=None):
    """The plan's value and its chats, when `reply` answers every chat."""
    method, chats = from_plan(plan), []
    state = method.init(item)
    while requests := method.requests(state):
        chats += [request for request in requests if not isinstance(request, Embed)]
        replies = [
            Vectors(encoder.encode(r.texts)) if isinstance(r, Embed) else reply for r in requests
        ]
        state = method.update(state, replies)
    return method.result(state), chats


def test_extraction_keeps_general_rules_only():
    text = (
        "Here are the rules:\n1. **If groups are equal, multiply.**\n"
        "- If groups are equal, multiply.\nIf groups are equal, and they are many.\n"
        "2. If Zoe has vans, count them.\n3. If a van holds 8, multiply.\n"
        "Therefore, she has many.\n"
        "4. If the reply is cut short in"
    )
    found, _ = play(extraction.extract, PROBLEM, Completion(text, "length"))
    assert found == extraction.Extraction(("If groups are equal, multiply.",), 6)


@pytest.mark.parametrize(
    ("reply", "statement", "fell_back"),
    [
        (
            "Multiply the size of equal groups. So there.",
            "Multiply the size of equal groups.",
            False,
        ),
        ("Bananas are rich in potassium.", "Multiply the size of the equal groups.", True),
        ("", "Multiply the size of the equal groups.", True),
    ],
)
def test_similar_rules_merge_and_a_stray_merge_is_refused(encoder, reply, statement, fell_back):
    alike = ["Multiply the size of the equal groups.", "Multiply the size of the groups equal."]
    rules = ["Subtract what was lost.", alike[0], *alike]
    merged, chats = play(lambda r: extraction.compress(r, 9, 0), rules, Completion(reply), encoder)
    assert merged == (
        extraction.Merged(statement, tuple(alike), fell_back),
        extraction.Merged(rules[0], (rules[0],)),
    )
    assert len(chats) == 1
    single, _ = play(lambda r: extraction.compress(r, 1, 0), rules, Completion(reply), encoder)
    assert len(single) == 1


def test_different_rules_of_one_subject_stay_apart(encoder):
    rules = [
        f"If a statement is made {place} the court, it is hearsay." for place in ("in", "near")
    ]
    merged, _ = play(lambda r: extraction.compress(r, 9, 0), rules, Completion(""), encoder)
    assert [each.statement for each in merged] == rules


@pytest.mark.parametrize(
    "reply",
    [
        "By rule 2: Zoe has 8 * 3 = 24 crates.\nThe answer is 24.",
        "Sure!\n1. **Rule 2**: Multiply size by count.\n"
        "Zoe has 8 * 3 = 24 crates. So the answer is 24",
        "Using Theorem #2, Zoe has 8 * 3 = 24 crates.\nAnswer: 24\n\nRule 1: 5+5 = 11. Answer: 11",
        "By rule 2: Zoe has 8 * 3 = 24 crates.\n#### 24\nRule 1: 5 + 5 = 10.\n#### 10",
        "By rule 2: Zoe has 8 * 3 = 24 crates.\n$\\boxed{24}$",
        "By rule 2: Zoe has 8 * 3 = 24 crates. Hence, the correct answer would be:\n\n24",
    ],
)
def test_chains_are_read_tolerantly(reply):
    draft = read_chain(PROBLEM, RULES, Completion(reply), 8)
    (step,) = draft.graph.steps
    assert (step.theorem, step.text, step.uses) == ("product", "Zoe has 8 * 3 = 24 crates.", (0, 1))
    assert (draft.answer, draft.fault) == ("24", None)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (Completion("", "refused"), "refused"),
        (Completion("By rule 2: 8 * 3 = 24", "length"), "truncated"),
        (Completion("By rule 2: 8 * 3 = 24"), "no_answer"),
        (Completion("By rule 3: 8 * 3 = 24. The answer is 24."), "unknown_theorem"),
        (Completion("By rule 2: Multiply size by count.\nThe answer is 24."), "no_steps"),
        (Completion("Rule 1: a\nRule 1: b\nRule 1: c\nThe answer is 24."), "too_many_steps"),
        (Completion("Rule 1: a\nRule 2: a\nThe answer is 24."), "repeated_step"),
        (Completion("By rule 1: 8 + 3 = 24. The answer is 24."), "wrong_arithmetic"),
        (Completion("By rule 1: \\(8 \\times 3 = 25\\). The answer is 24."), "wrong_arithmetic"),
        (Completion("By rule 1: 50 / 12 = 5 whole boxes. The answer is 5."), None),
    ],
)
def test_ill_formed_chains_are_named(reply, fault):
    assert read_chain(PROBLEM, RULES, reply, 2).fault == fault


PIECES = ["By rule ", "Rule ", "0", "1", "2", ": ", "\n", "The answer is ", "8 * 3 = 24", "**", "."]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_any_reply_gives_a_sound_chain_or_a_fault(text):
    draft = read_chain(PROBLEM, RULES, Completion(text), 8)
    assert draft.fault or (draft.answer and draft.graph.steps)
    assert all(step.text and step.theorem in ("sum", "product") for step in draft.graph.steps)


def test_the_writer_is_offered_its_own_theorems_and_the_nearest(encoder):
    library = (*RULES, Theorem("near", "Count how many crates vans hold."))
    reply = Completion("By rule 2: Zoe has 24 crates. The answer is 24.")
    work = Assignment(PROBLEM, RULES[:1], attempt=1)
    draft, (chat,) = play(lambda item: write_chain(library, 2, 8, item), work, reply, encoder)
    assert draft.graph.steps[0].theorem == "near"
    assert "1. Add the parts." in chat.messages[-1].content
    assert chat.sample == 1 and chat.temperature > 0


CASE = Problem(
    "c", "Io hires Max to paint. Which law governs?", AnswerKind.LABEL, (), ("UCC", "Common Law")
)


@pytest.mark.parametrize(
    ("statement", "label"),
    [
        ("If goods are sold, the UCC governs.", "UCC"),
        ("If the UCC is silent then the common law governs.", "Common Law"),
        ("If land is sold, the UCC does not apply.", "Common Law"),  # The only other label.
        ("If the UCC governs, a writing is needed.", ""),
        ("The UCC is a statute.", ""),
    ],
)
def test_a_rule_concludes_the_label_that_its_outcome_gives(statement, label):
    assert named_label(statement, CASE) == label


def test_a_rule_that_is_cited_as_failing_is_no_step_of_the_chain():
    rules = (
        Theorem("goods", "Goods.", answer="UCC"),
        Theorem("work", "Work.", answer="Common Law"),
    )
    failing, ending = "By rule 1: Painting is no good.\n", "The answer is Common Law."
    whole = read_chain(CASE, rules, Completion(f"{failing}By rule 2: It is work.\n{ending}"), 8)
    assert ([step.theorem for step in whole.graph.steps], whole.fault) == (["work"], None)
    assert read_chain(CASE, rules, Completion(failing + ending), 8).fault == "no_steps"
