import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from shelfcore.verification.interaction.config import NetworkConfig
from shelfcore.verification.interaction.example import Batch, Example
from shelfcore.verification.interaction.network import InteractionNetwork

CPU, LENGTH = torch.device("cpu"), 16


def network(**config):
    torch.manual_seed(0)
    return InteractionNetwork(NetworkConfig(**config), LENGTH).eval()


def example(seed, matches, parts=3):
    """The descriptors tell nothing of the labels."""
    rng = np.random.default_rng(seed)
    descriptors = rng.normal(size=(matches, 1, LENGTH)) + rng.normal(0, 0.4, (matches, 2, LENGTH))
    descriptors /= np.linalg.norm(descriptors, axis=2, keepdims=True)
    members = rng.integers(parts + 1, size=matches) == np.arange(parts)[:, None]
    part_labels = rng.integers(2, size=parts, dtype=np.int8)
    match_labels = (part_labels @ members * (rng.random(matches) < 0.8)).astype(np.int8)
    ratios = rng.random(matches, np.float32)
    return Example(descriptors.astype(np.float16), ratios, members, match_labels, part_labels)


def chances(model, *examples):
    with torch.no_grad():
        parts, displays = model.probabilities(Batch.of(examples, CPU))
    return torch.cat([parts[0, : len(examples[0].members)], displays[:1]])


@pytest.mark.parametrize(
    ("aggregations", "size"),
    [
        (("difference", "product", "similarity"), 513),
        (("difference", "product"), 512),
        (("concatenation",), 512),
    ],
)
def test_a_superpoint_match_has_the_papers_size(aggregations, size):
    model = InteractionNetwork(NetworkConfig(aggregations=aggregations), 256)
    assert model.aggregation(torch.zeros(1, 1, 2, 256), torch.zeros(1, 1)).shape == (1, 1, size)


def test_attention_is_the_papers_formula_on_its_convolutions():
    attention = network().attention
    x = torch.randn(1, 5, 2 * LENGTH + 1)
    q, k, v = (conv(x.mT).mT for conv in (attention.query, attention.key, attention.value))
    expected = (q @ k.mT / q.shape[-1] ** 0.5).softmax(dim=-1) @ v
    torch.testing.assert_close(
        attention(x, torch.ones(1, 5, dtype=bool)), torch.cat([v, expected], 2)
    )


@settings(max_examples=15)
@given(st.integers(0, 40), st.integers(0, 60), st.integers(0, 999))
def test_order_and_padding_change_nothing(matches, longer, seed):
    model, one = network(), example(seed, matches)
    order = np.random.default_rng(seed).permutation(matches)
    shuffled = one._replace(descriptors=one.descriptors[order], members=one.members[:, order])
    torch.testing.assert_close(chances(model, shuffled), chances(model, one))
    torch.testing.assert_close(chances(model, one, example(1, longer, 7)), chances(model, one))


def test_matches_inform_each_other():
    model, one = network(), example(0, 30)
    changed = one.descriptors.copy()
    changed[~one.members[0], 1] = changed[~one.members[0], 0]
    assert abs(chances(model, one) - chances(model, one._replace(descriptors=changed)))[0] > 1e-4


def test_no_match_means_absent_and_teaches_nothing():
    model, one = network(), example(0, 30)
    one.members[1] = False
    assert (chances(model, one) > 0).tolist() == [True, False, True, True]
    assert not chances(model, example(0, 0)).any()
    alone, padded = (model(Batch.of(batch, CPU)) for batch in ([one], [one, example(1, 0)]))
    torch.testing.assert_close(padded, alone)
    sum(model(Batch.of([example(1, 0)], CPU)).values()).backward()
    assert all((weights.grad == 0).all() for weights in model.parameters())


def test_only_the_chosen_losses_are_returned():
    assert list(network(losses=("display",))(Batch.of([example(0, 9)], CPU))) == ["display"]


def test_it_can_overfit_a_small_set():
    model, batch = network(), Batch.of([example(seed, 24) for seed in range(6)], CPU)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(400):
        optimiser.zero_grad()
        sum(model(batch).values()).backward()
        optimiser.step()
    logits = model.classify(batch)
    assert (logits.part.argmax(dim=2) == batch.part_labels).all()
    assert (logits.embedding.argmax(dim=2) == batch.match_labels).float().mean() > 0.9
