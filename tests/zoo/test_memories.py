"""Each memory against its equations, one position at a time."""

import numpy as np
import pytest
import torch
from scipy.special import softmax

from vadbench.registry.catalog import find

CHANNELS = 6


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def positions(maps):
    return maps.detach().permute(0, 2, 3, 1).reshape(-1, maps.shape[1]).double().numpy()


def make(name, scale=1.0, **settings):
    torch.manual_seed(0)
    memory = find("memory", name)(CHANNELS, **settings).eval()
    return memory, memory.prepare(scale * torch.randn(1, CHANNELS, 4, 5))


def test_motion_guided():
    memory, features = make("motion_guided")
    items = memory.items.detach().numpy()
    expected = [softmax(unit(items) @ unit(query)) @ items for query in positions(features)]
    readout = memory(features)
    np.testing.assert_allclose(positions(readout.read), expected, atol=1e-6)
    compactness = np.mean((positions(features) - expected) ** 2)
    assert readout.squared_distances().mean().item() == pytest.approx(compactness, rel=1e-5)


def test_memae_shrinks_and_normalises():
    memory, features = make("memae", 3.0, items=20, shrink=0.06, entropy=1.0)
    items, reads, entropies = memory.items.detach().numpy(), [], []
    for query in positions(features):
        weights = softmax(items @ query)
        weights = np.maximum(weights - 0.06, 0) * weights / (np.abs(weights - 0.06) + 1e-12)
        weights /= weights.sum()
        assert 0 < np.count_nonzero(weights) < 20
        reads.append(weights @ items)
        entropies.append(-(weights * np.log(weights + 1e-12)).sum())
    readout = memory(features)
    np.testing.assert_allclose(positions(readout.read), reads, atol=1e-6)
    assert readout.terms["entropy"].item() == pytest.approx(np.mean(entropies), rel=1e-5)


def mnad_update(items, queries):
    shares, updated = softmax(queries @ items.T, axis=0), items.copy()
    for row, query in enumerate(queries):
        nearest = (items @ query).argmax()
        updated[nearest] += query * shares[row, nearest] / shares[:, nearest].max()
    return unit(updated)


def test_mnad_reads_separates_and_updates_in_training():
    memory, features = make("mnad", separateness=1.0)
    items, queries = memory.items.double().numpy(), positions(features)
    readout = memory.train()(features)
    np.testing.assert_allclose(positions(readout.read), softmax(queries @ items.T, axis=1) @ items, atol=1e-6)
    distances = np.sort(np.linalg.norm(queries[:, None] - items, axis=-1))
    triplet = np.maximum(distances[:, 0] - distances[:, 1] + 1, 0).mean()
    assert readout.terms["separateness"].item() == pytest.approx(triplet, abs=1e-5)
    np.testing.assert_allclose(memory.items, mnad_update(items, queries), atol=1e-6)


def test_mnad_learns_from_normal_test_frames_only_and_forgets_them_with_the_clip():
    memory, features = make("mnad")
    items, queries, first = memory.items.double().numpy(), positions(features), memory(features)
    memory.observe(first, torch.full((4, 4), 0.011))
    assert torch.equal(memory(features).read, first.read)
    memory.observe(first, torch.full((4, 4), 0.009))
    updated = mnad_update(items, queries)
    np.testing.assert_allclose(positions(memory(features).read), softmax(queries @ updated.T, 1) @ updated, atol=1e-6)
    memory.start_clip(10)
    assert torch.equal(memory(features).read, first.read)


def test_ammc_reads_the_two_nearest_codes_and_follows_its_queries():
    memory, features = make("ammc", items=5, code_size=3, decay=0.9)
    codes, queries = memory.codes.double().numpy(), positions(memory.narrow(features))
    order = np.linalg.norm(queries[:, None] - codes, axis=-1).argsort()
    weight, bias = memory.widen.weight.detach()[:, :, 0, 0].numpy(), memory.widen.bias.detach().numpy()
    expected = codes[order[:, :2]].reshape(-1, 6) @ weight.T + bias
    np.testing.assert_allclose(positions(memory.train()(features).read), expected, atol=1e-6)
    for index, code in enumerate(codes):
        own = queries[order[:, 0] == index]
        np.testing.assert_allclose(memory.codes[index], (0.9 * code + 0.1 * own.sum(0)) / (0.9 + 0.1 * len(own)), 1e-5)


@pytest.mark.parametrize("name", ["mpn", "dlan"])
def test_dynamic_prototypes(name):
    memory, features = make(name, items=3)
    queries = positions(features)
    logits = queries @ memory.attention.weight.detach().numpy().T
    if name == "mpn":
        prototypes = unit(softmax(logits, axis=0).T @ queries)
    else:
        shares, centres = softmax(logits, axis=1), memory.centres.detach().numpy()
        prototypes = unit(np.array([shares[:, k] @ (queries - centres[k]) for k in range(3)]))
    readout = memory(features)
    expected = unit(softmax(queries @ prototypes.T, axis=1) @ prototypes)
    np.testing.assert_allclose(positions(readout.read), expected, atol=1e-5)
    np.testing.assert_allclose(readout.match[0].detach(), prototypes[(queries @ prototypes.T).argmax(1)], atol=1e-5)
