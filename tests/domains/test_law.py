"""The law domain's readers, its further training chains, and what its selector declines."""

import json
import random
from dataclasses import replace
from itertools import combinations_with_replacement, product

import pytest

import graphmind_jax as gm
from experiments.benchmarks import legal_wordings
from graphmind_jax.core.graph import Chain, Library, ReasoningGraph, Step, Theorem
from graphmind_jax.core.requests import Select
from graphmind_jax.core.sentences import split_sentences
from graphmind_jax.domains.law import LAW, amounts, practice, rewording
from graphmind_jax.domains.law.config import RULES
from graphmind_jax.domains.law.questions import TASKS, asked, task_of
from graphmind_jax.domains.law.rewording import Action, Case, Style
from graphmind_jax.domains.law.states import STATES
from graphmind_jax.domains.law.suits import read_suit
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.selector import open_selector
from graphmind_jax.theorems import Prepared, gold

APART = "Ava is from Ohio. Mia is from Utah. "
THREE = APART + "Noah is from Iowa. "
SUES = "Ava sues Mia for $90,000. "
QUESTION = "Is there diversity jurisdiction?"


def read(text):
    found = asked(split_sentences(text))
    return found and read_suit(found.facts)


def verdict(homes, claims):
    is_diverse = all(
        homes[one] != homes[other] for one, other in product(*map(set, zip(*claims, strict=True)))
    )
    return is_diverse, sorted(sum(each) for each in claims.values())


@pytest.mark.parametrize(
    ("said", "full"),
    [
        ("for $500k.", "for $500,000."),
        ("for $2 million, or $1.5M", "for $2,000,000, or $1,500,000"),
        ("for 90,000 dollars (USD 80)", "for $90,000 ($80)"),
        ("fraud ($50,000)", "fraud ($50,000)"),
        ("seventy-six thousand dollars", "$76,000"),
        ("half a million dollars", "$500,000"),
        ("two and a half million dollars", "$2,500,000"),
        ("$4.50 for 5m of rope in 30 days", "$4.50 for 5m of rope in 30 days"),
        ("€2 million, 5% of 90,000", "€2 million, 5% of 90,000"),
    ],
)
def test_sums_are_read_at_their_full_value(said, full):
    assert amounts.in_full(said) == full


def test_a_users_own_limit_is_compared_with_the_full_sum():
    library, config = Library((Theorem("big", "A loan over $1 million needs a vote."),)), RULES()

    def compared(loan):
        state = ReasoningGraph((f"The loan is {loan}.", "A vote?"))
        return LAW.lay_out(state, library, config).nodes[0].features[:2]

    assert compared("$2M") == compared("$1,000,001") != compared("$900k") == compared("$5")


@pytest.mark.parametrize(
    ("facts", "is_diverse", "sums"),
    [
        ("A, a citizen of Texas, sues B, a citizen of Ohio, for $80k.", True, [80_000]),
        ("P is from N.Y. D is from New York. P sues D for $5.", False, [5]),
        ("A Texas plaintiff sues an Ohio defendant for 90,000 dollars.", True, [90_000]),
        ("I live in Austin, Texas and I am suing Bob, a Texan, for 100k.", False, [100_000]),
        ("ava is from tx, mia is from ny, ava sues mia for 90k.", True, [90_000]),
        ("Ava is from Kansas. Mia is from Arkansas. " + SUES, True, [90_000]),
        ("Ava is from Ohio, and so is Mia. " + SUES, False, [90_000]),
        ("Ava is from Ohio, where Mia also lives. " + SUES, False, [90_000]),
        (SUES + "They are both Ohio residents.", False, [90_000]),
        ("Ava and Mia are from different states. " + SUES, True, [90_000]),
        ("Ava Lee is an Ohioan. Utah is Mia's home state. Lee sues Mia for $9.", True, [9]),
        (APART + "Noah, a witness, is from Ohio. They crashed in Ohio. " + SUES, True, [90_000]),
        (APART + "Mia is being sued by Ava for fraud ($50) and libel ($40).", True, [90]),
        (APART + "Ava sues Mia for $50. She also claims $40 for libel.", True, [90]),
        (APART + "Ava sues Mia for $50. The amount in controversy is $50.", True, [50]),
        (APART + "Ava sues Mia for damages in excess of $75,000.", True, [75_001]),
        ("Diversity needs over $75k. " + APART + "Ava sues Mia for $5.", True, [5]),
        (THREE + "Ava sues Mia for $50 and Noah for $60.", True, [50, 60]),
        (THREE + "Ava sues Mia and Noah, seeking $50 from Mia and $60 from Noah.", True, [50, 60]),
        (THREE + "Ava and Noah sue Mia. Ava seeks $50 and Noah seeks $60.", True, [50, 60]),
    ],
)
def test_a_suit_is_read_in_ordinary_words(facts, is_diverse, sums):
    assert verdict(*read(f"{facts} {QUESTION}")) == (is_diverse, sums)


@pytest.mark.parametrize(
    "facts",
    [
        "",
        APART,
        "Ava is from Ohio. " + SUES,
        "Ava is from Ohio. Mia is not from Ohio. " + SUES,
        "Ava is from Ohio. Mia lives in Dayton. " + SUES,
        "Ava is from Ohio. The mother of Mia is from Utah. " + SUES,
        "Ava is from Ohio. Mia is from Utah, though she lives in Ohio. " + SUES,
        "Ava is from Ohio. Mia is from Indıana. " + SUES,
        APART + "Mia has since moved. " + SUES,
        APART + "Ava sues Mia and a local shop for $90,000.",
        APART + "Ava sues Mia for €90,000.",
        APART + "Ava sues Mia for $90.000.",
        APART + "Ava sues Mia for 90,000 bricks.",
        APART + "Ava sues Mia for more than $50,000.",
        APART + "Ava sues Mia on two claims of $40,000.",
        APART + "Ava sues Mia for $5,000 over a house worth $900,000.",
        APART + "Ava sues Mia for $50,000. She seeks $50,000 in damages.",
        APART + "Ava sues Mia for $50,000: $30,000 for fraud and $20,000 for libel.",
        APART + "Ava sues Mia for $50,000 and the city for $60,000.",
        APART + "Ava sues Mia for $50,000. Mia sues Ava for $50,000.",
        APART + SUES + "The claim is struck.",
        THREE + SUES + "She sues Noah too.",
        THREE + "Ava sues Mia for $90,000 and Noah for $5.",
        THREE + "The plaintiff is Ava. The defendant is Mia. A claim is for $40,000. "
        "The defendant is Noah. Another claim is for $50,000.",
        THREE + "Ava sues Mia and Noah for a total of $100,000.",
        "Diversity requires more than $100,000. " + APART + SUES,
        APART + SUES + "If the claim were smaller,",
    ],
)
def test_a_suit_that_may_be_misread_is_not_read(facts):
    assert read(f"{facts} {QUESTION}") is None


def random_case(rng):
    names, states = rng.sample(["Ava", "Mia", "Noah", "Liam"], 4), rng.sample(sorted(STATES), 5)
    plaintiffs, defendants = (tuple(names[at : at + rng.randint(1, 2)]) for at in (0, 2))
    claims = tuple(
        (cause, rng.randint(1, 99) * 1000) for cause in ["fraud", "libel"][: rng.randint(1, 2)]
    )
    homes = {name: rng.choice(states) for name in plaintiffs + defendants}
    return Case(homes, (Action(plaintiffs, defendants, claims),))


def truth(case):
    claims = {
        pair: [amount for _, amount in each.claims]
        for each in case.actions
        for pair in product(each.plaintiffs, each.defendants)
    }
    return verdict(case.homes, claims)


def test_a_rewording_is_read_rightly_or_not_at_all():
    rng, unread = random.Random(0), 0
    for _ in range(300):
        case = random_case(rng)
        assert rewording.case_of(rewording.reworded(case, Style())) == case
        varied = practice.varied(case, rng)
        assert (truth(varied)[0], *set(truth(varied)[1])) == (truth(case)[0], *set(truth(case)[1]))
        suit = read(rewording.reworded(varied, practice.random_style(rng)))
        assert not suit or verdict(*suit) == truth(varied)
        unread += not suit
    assert unread < 45


def test_no_jumble_of_a_suits_words_breaks_the_reader():
    rng = random.Random(0)
    words = f"{THREE} {SUES} So both , and ( ) she they 's against by plaintiff $ #x @ 5 \n".split(
        " "
    )
    for _ in range(1000):
        said = f"{THREE} {SUES}".split()
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(said))
            said[at : at + rng.randint(0, 1)] = rng.sample(words, rng.randint(0, 2))
        suit = read_suit(split_sentences(" ".join(said)))
        assert not suit or {name for pair in suit.claims for name in pair} == suit.homes.keys()


@pytest.mark.parametrize("task", TASKS)
def test_each_task_knows_its_own_question(task):
    assert task_of(TASKS[task].question) == task


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("Facts. Can Ava sue in federal court based on diversity? Yes or no?", "diversity"),
        ("Is there diversity jurisdiction? Facts.", "diversity"),
        ("Ava sues B. Is there diversity jurisdiction?", "diversity"),
        ("Facts. Does this constitute hearsay?", "hearsay"),
        ("Facts. Does the clause allow copies?", "contract_nli_permissible_copy"),
        ("Facts. Is diversity jurisdiction absent?", None),
        ("Facts. Is there diversity?", None),
        ("Facts. Is there diversity jurisdiction? Is venue proper?", None),
        ("Facts. Is this not hearsay?", None),
        ("Facts. If nobody spoke, is there hearsay?", None),
        ("Facts. Does the clause forbid copies?", None),
        ("Facts. Must the recipient make copies?", None),
    ],
)
def test_a_question_belongs_to_a_task_only_if_all_its_words_do(text, task):
    found = asked(split_sentences(text))
    assert (found and found.task) == task


def prepared_from(dataset, question=QUESTION):
    library = gold.catalogue_of(LAW)
    facts = split_sentences(APART + "Ava sues Mia for fraud for $90,000.")
    steps = tuple(
        Step(n, library.by_id[n].statement, ()) for n in ("diverse_pair", "claim_exceeds")
    )
    chain = Chain("one", ReasoningGraph((*facts, question), steps))
    return Prepared(dataset, "random", library, (chain,), (), {}, ((1, 1),), domain="law")


def test_only_chains_of_known_tasks_teach_declining():
    known, other = prepared_from("legalbench"), prepared_from("legalbench", "Who wins?")
    assert [RULES().settled(each).decline for each in (known, other)] == [True, False]
    assert not RULES().settled(prepared_from("custom")).known_tasks
    assert not RULES(known_tasks=True).settled(other).decline  # As from --init_from=shipped.
    with pytest.raises(gm.GraphMindError, match="--decline needs"):
        RULES(decline=True).settled(other)


def test_further_chains_keep_their_rules_or_decline():
    chains = prepared_from("legalbench").train
    reworded = [*practice.reworded(chains, 5)]
    assert len({each.graph.conditions for each in reworded}) > 2
    for graph in (each.graph for each in reworded):
        assert [step.theorem for step in graph.steps] == ["diverse_pair", "claim_exceeds"]
        claims = [graph.facts[use] for use in graph.steps[1].uses[:-1]]
        assert any("$90,000" in amounts.in_full(each) for each in claims)
    for graph in (each.graph for each in practice.declined(chains)):
        assert [step.theorem for step in graph.steps] == [practice.DECLINE.id]
        found = asked(graph.conditions)
        assert not (found and found.task == "diversity" and read_suit(found.facts))
    assert not [*practice.reworded(chains, 0)]


def test_the_measuring_phrasings_are_not_those_of_training():
    def sentences(value):
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            return {each for part in parts for each in sentences(part)}
        return {value} if isinstance(value, str) and "{defendants}" in value else set()

    measuring = sentences(json.loads(legal_wordings.WORDINGS.read_bytes()))
    assert len(measuring) > 20 and not measuring & sentences(practice._wordings())


@pytest.fixture(scope="module")
def selector():
    return open_selector(LAW.selector, open_encoder(EncoderConfig()))


def answers(selector, texts):
    """As `selector_only` would, for a chain of at most two rules."""
    graphs = [ReasoningGraph(split_sentences(text)) for text in texts]
    for _ in range(2):
        rankings = selector.rank([*map(Select, graphs)])
        for at, (graph, ranking) in enumerate(zip(graphs, rankings, strict=True)):
            if ranking.theorems and not any(step.text for step in graph.steps):
                step = Step(ranking.theorems[0].id, ranking.theorems[0].answer, ())
                graphs[at] = replace(graph, steps=(*graph.steps, step))
    return [graph.steps[-1].text if graph.steps else None for graph in graphs]


def test_the_shipped_selector_declines_with_a_low_confidence(selector):
    graph = ReasoningGraph(split_sentences(APART + SUES + "Is diversity jurisdiction lacking?"))
    (ranking,) = selector.rank([Select(graph)])
    assert (ranking.theorems, ranking.proposals, ranking.support) == ((), (), ())
    assert 0 <= ranking.confidence < 0.1


def test_the_shipped_selector_finds_a_shared_state_among_any_six_parties(selector):
    cases = []
    kinds = [(p, d) for p, d in product(range(6), repeat=2) if 0 < p + d <= 6]
    for count in range(1, 7):  # Of states, each with so many plaintiffs and defendants.
        small = [each for each in kinds if sum(each) <= 7 - count]
        for states in combinations_with_replacement(small, count):
            sizes = [*map(sum, zip(*states, strict=True))]
            if all(sizes) and sum(sizes) <= 6:
                sides = [
                    [s for s, n in zip(STATES, states, strict=False) for _ in range(n[side])]
                    for side in (0, 1)
                ]
                names = ("Ava", "Mia", "Noah", "Liam", "Emma", "Omar")
                action = Action(
                    names[: sizes[0]], names[sizes[0] : sum(sizes)], (("fraud", 90_000),)
                )
                cases.append(Case(dict(zip(names, sides[0] + sides[1], strict=False)), (action,)))
    found = answers(selector, [rewording.reworded(case, Style()) for case in cases])
    assert len(cases) > 100
    assert found == ["Yes" if truth(case)[0] else "No" for case in cases]


def test_the_shipped_selector_reads_or_declines_each_shared_case(selector, shared):
    rows = map(json.loads, (shared / "cases" / "selectors.jsonl").read_text().splitlines())
    cases = [row for row in rows if row["domain"] == "law"]
    for case, answer in zip(cases, answers(selector, [c["question"] for c in cases]), strict=True):
        assert answer == case["right"] or (answer is None and case["kind"] == "unfamiliar"), case
