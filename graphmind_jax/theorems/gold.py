"""`--annotator=gold`: chains from a dataset's own proofs and solutions, without an LLM."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from graphmind_jax import answers
from graphmind_jax.core.domain import Annotated, Domain, Solved
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, Library, ReasoningGraph
from graphmind_jax.core.problem import Example
from graphmind_jax.methods.retrieval import RetrievalConfig, retrieve_with
from graphmind_jax.theorems import domain_names
from graphmind_jax.theorems.library import read_library


def default_domain(dataset: str, examples: Sequence[Example], library: Library | None) -> str:
    states_proofs = any(each.steps or each.problem.theorems for each in examples)
    return "text" if states_proofs else domain_names.default_for(dataset, library)


def catalogue_of(domain: Domain) -> Library | None:
    return read_library(domain.catalogue) if domain.catalogue else None


def gold_chains(
    dataset: str,
    examples: Sequence[Example],
    library: Library,
    encoder: Encoder,
    retrieval: RetrievalConfig,
    domain: Domain | None = None,
) -> tuple[Chain, ...]:
    """A chain, labelled from `library` alone, for each example whose solution has steps."""
    domain = domain or domain_names.find(default_domain(dataset, examples, library))
    found = annotate(domain, dataset, examples, library, encoder, retrieval)
    return tuple(chain for _, chain in found.chains)


def annotate(
    domain: Domain,
    dataset: str,
    examples: Sequence[Example],
    library: Library | None,
    encoder: Encoder,
    retrieval: RetrievalConfig,
    library_size: int = 80,
    seed: int = 0,
) -> Annotated:
    """A stated proof is taken as it stands. The domain reads every other solution."""
    stating = [each for each in examples if each.steps]
    if library is None and (stating or any(each.problem.theorems for each in examples)):
        library = Library(())
    found = Annotated(library or Library(()), ())
    if others := [each for each in examples if not each.steps]:
        retrieval = retrieval.settled(domain.default_preset.READS_ALL_PREMISES)
        graphs = [domain.start(retrieve_with(encoder, retrieval, each.problem)) for each in others]
        solved = Solved(dataset, others, graphs, library, encoder, library_size, seed)
        found = domain.annotate(solved)
    chains = {id(example): chain for example, chain in found.chains}
    chains |= {id(each): stated_chain(domain, each, found.library) for each in stating}
    named = sum(bool(step.theorem) for each in stating for step in each.steps)
    return Annotated(
        found.library,
        [(each, chains[id(each)]) for each in examples if id(each) in chains],
        found.labels + Counter(named=named),
    )


def matched(
    solved: Solved, read: Callable[[Example, Library, ReasoningGraph], Chain | None]
) -> Annotated:
    """A domain's `annotate`, where each example's chain can be read by itself."""
    library = solved.library or Library(())
    pairs = zip(solved.examples, solved.graphs, strict=True)
    chains = [(each, chain) for each, graph in pairs if (chain := read(each, library, graph))]
    return Annotated(library, chains, +Counter(matched=sum(len(c.graph.steps) for _, c in chains)))


def stated_chain(domain: Domain, example: Example, library: Library) -> Chain:
    """Grows the graph as the loop would. Unlike a graph's indices, a file's skip the question."""
    problem = example.problem
    graph, own = domain.start(problem), {"", *(theorem.id for theorem in problem.theorems)}
    asked = len(graph.conditions) - len(problem.premises)
    if len(domain.start(replace(problem, question="Why?")).conditions) != len(problem.premises) + 1:
        raise GraphMindError(
            f"problem {problem.id}: this domain splits the premises differently from how `uses` "
            "counts them: give one sentence or one row, as `name: header is cell.`, in each"
        )
    for number, step in enumerate(example.steps, 1):
        if step.theorem not in own and step.theorem not in library.by_id:
            lacking = "the library" if library.theorems else "a --library, since none was given"
            raise GraphMindError(
                f"problem {problem.id}, step {number}: the theorem {step.theorem!r} is neither "
                f"among the row's theorems nor in {lacking}"
            )
        uses = tuple(use + asked * (use >= len(problem.premises)) for use in step.uses)
        conclusion = answers.split_answer(step.text)[0].strip() or step.text
        graph = domain.expand(graph, step.theorem, conclusion, uses)
    return Chain(problem.id, graph)
