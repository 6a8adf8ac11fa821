import jax
import jraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.gnn import packing
from graphmind_jax.gnn.config import GnnConfig
from graphmind_jax.gnn.graphs import EMPTY, collect
from graphmind_jax.gnn.training.batching import BatchPlan


@st.composite
def graph(draw):
    size = draw(st.integers(1, 4))
    node = st.integers(0, size - 1)
    return size, draw(st.lists(st.tuples(node, node, st.integers(0, 2)), max_size=6))


def collected(drawn):
    sizes, edges = zip(*drawn, strict=True)
    nodes = np.concatenate([10 * index + np.arange(size) for index, size in enumerate(sizes)])
    joined = np.array([edge for each in edges for edge in each], int)
    return collect(nodes, sizes, joined, [*map(len, edges)], 3, 1 + np.arange(len(sizes)))


@given(st.lists(graph(), min_size=1, max_size=4))
def test_jraph_takes_a_pack_apart_into_the_graphs_that_went_in(drawn):
    graphs, slots = collected(drawn), np.array([*range(len(drawn)), EMPTY][::-1])
    pack = packing.pack(graphs, slots, packing.capacity_for(graphs, slots))
    assert (np.diff(pack.receivers) >= 0).all()
    empty, *found, padding = jraph.unbatch_np(jax.tree.map(np.copy, pack))
    assert (empty.n_node, empty.globals) == (0, 0)
    assert len(padding.nodes) and not padding.edges.relation.any() and not padding.receivers.any()
    for index, each in zip(slots[1:], found, strict=True):
        size, edges = drawn[index]
        relations = each.edges.relation.argmax(axis=1)
        assert (each.globals, *each.nodes) == (index + 1, *(10 * index + np.arange(size)))
        assert sorted(zip(each.senders, each.receivers, relations, strict=True)) == sorted(edges)
        for counts, ends in ((graphs.n_sender, each.senders), (graphs.n_receiver, each.receivers)):
            assert [*counts[index]] == [len(set(ends[relations == r])) for r in range(3)]
        inbox = 3 * each.receivers + relations
        np.testing.assert_allclose(np.bincount(inbox, each.edges.weight[:, 0])[inbox], 1, 1e-6)


@pytest.mark.parametrize("edge", [(0, 2, 0), (-1, 0, 0), (0, 1, 3)])
def test_an_edge_that_leaves_its_graph_is_refused(edge):
    with pytest.raises(ValueError, match="outside its graph"):
        collected([(2, [edge]), (3, [])])


def test_groups_stay_whole_on_any_number_of_devices():
    graphs = collected([(1 + n % 4, []) for n in range(30)])

    def draw(rng):
        return rng.permuted(np.arange(30).reshape(10, 3), axis=1)[:, :2]

    schedule = BatchPlan(graphs, draw, GnnConfig(batch_size=4, train_epoch=2), shards=3)
    epochs = np.array([*map(schedule.slots, range(6))]).reshape(2, -1, 2)
    for groups in (epoch[epoch[:, 0] != EMPTY] // 3 for epoch in epochs):
        assert sorted(groups.tolist()) == [[n, n] for n in range(10)]
    assert set(epochs[0].ravel()) != set(epochs[1].ravel())
