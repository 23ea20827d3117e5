"""Does the network beat `align`, once it is told where matches lie and what `align` found?

python -m benches.informed_network DATA [--covers choosing|scoring] [--strips]

It trains on generated scenes only: drawn posters, and 12 MP scenes of thin strips.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

import shelfcore as sc
from benches import verification
from benches.timing import print_table
from shelfcore.batch import map_in_order
from shelfcore.synthesis.effects.perspective import corners, project
from shelfcore.verification.evaluation import Scores
from shelfcore.verification.evaluation.labels import read_labels
from shelfcore.verification.interaction.config import NetworkConfig
from shelfcore.verification.interaction.example import RATIO, UNLABELLED, Batch, Example
from shelfcore.verification.interaction.network import InteractionNetwork, SelfAttention
from shelfcore.verification.interaction.posters import draw_posters
from shelfcore.verification.interaction.sources import SCENES
from shelfcore.verification.pairing import Pairing
from shelfcore.verification.scenes import StoreScenes

GEOMETRY, EVIDENCE, WIDTH = 8, 7, 32
POSTERS, STRIP_CAMPAIGNS, STEPS, SEEDS = range(80), range(8), 800, range(3)


class InformedNetwork(InteractionNetwork):
    def __init__(self):
        super().__init__(NetworkConfig(width=WIDTH), 128)
        self.attention = SelfAttention(self.aggregation.size + GEOMETRY, WIDTH)
        self.head = nn.Sequential(
            nn.Linear(WIDTH + EVIDENCE, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )

    def forward(self, case):
        example, geometry, evidence = case
        batch = Batch.of([example], torch.device("cpu"))
        padded = nn.functional.pad(geometry, (0, 0, 0, batch.real.shape[1] - len(geometry)))
        matches = torch.cat(
            [self.aggregation(batch.descriptors, batch.ratios), padded[None]], dim=2
        )
        embeddings = self.fc1(self.attention(matches, batch.real)).relu()[0]
        pooled = batch.members[0].float() @ embeddings / batch.members[0].sum(1, True).clamp(min=1)
        return self.head(torch.cat([pooled, evidence], dim=1))[:, 0]


def cases_of(template, photos_and_labels):
    verifier, cases = sc.Verifier(template), []
    pairing = Pairing(template, verifier.extractor, RATIO)
    for source, labels in photos_and_labels:
        photo = sc.Photo(source)
        pairs, result = pairing.match(photo), verifier.verify(photo)
        example = Example.unlabelled(pairs, pairing.boxes)
        example.part_labels[:] = [labels.get(name, UNLABELLED) for name in result.parts]
        misses = np.ones(len(pairs))
        for part, box, members in zip(
            result.parts.values(), pairing.boxes, example.members, strict=True
        ):
            if part.polygon is not None:
                placed = cv2.getPerspectiveTransform(corners(box).astype(np.float32), part.polygon)
                steps = project(placed, pairs.artwork.xy[members]) - pairs.photo.xy[members]
                misses[members] = np.hypot(*steps.T) / max(photo.size)
        turns = pairs.photo.angles - pairs.artwork.angles
        geometry = [
            *(pairs.artwork.xy / max(template.image.shape)).T,
            *(pairs.photo.xy / max(photo.size)).T,
            np.log(
                pairs.photo.sizes
                / pairs.artwork.sizes
                / max(photo.size)
                * max(template.image.shape)
            ),
            np.cos(turns),
            np.sin(turns),
            np.log(misses + 1e-3) / 2,
        ]
        evidence = [
            [
                *(part.status == "present", part.status == "unknown", "differ" in part.reason),
                *(result.present, 4 * part.score, np.log1p(part.matches), np.log1p(count)),
            ]
            for part, count in zip(result.parts.values(), example.members.sum(1), strict=True)
        ]
        cases.append(
            (example, torch.tensor(np.transpose(geometry)).float(), torch.tensor(evidence).float())
        )
    return cases


def scene_cases(scene_sets):
    def of_set(scenes):
        labelled = ((s.image, {n: int(t.present) for n, t in s.parts.items()}) for s in scenes)
        return cases_of(scenes.template, labelled)

    return [case for cases in map_in_order(of_set, scene_sets) for case in cases]


def cover_cases(data, covers):
    by_template = defaultdict(lambda: defaultdict(dict))
    with verification.cover_labels(data, covers) as path:
        for label in read_labels(path):
            if label.kind != "recoloured":
                by_template[label.template][label.photo][label.part] = int(label.present)
    sets = map_in_order(
        lambda t: cases_of(sc.Template.open(t), by_template[t].items()), by_template
    )
    return [case for cases in sets for case in cases]


def trained(cases, seed):
    torch.manual_seed(seed)
    network = InformedNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, STEPS)
    for chosen in torch.randint(len(cases), (STEPS, 8)):
        logits = torch.cat([network(cases[at]) for at in chosen])
        labels = torch.tensor(np.concatenate([cases[at][0].part_labels for at in chosen]))
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, labels.float()).backward()
        optimiser.step()
        schedule.step()
    return network


def score(cases, call):
    truths = np.concatenate([example.part_labels for example, *_ in cases])
    calls = torch.cat([call(case) for case in cases]).numpy()
    known = truths != UNLABELLED
    return verification.three(
        Scores.of(zip((truths[known] == 1).tolist(), calls[known].tolist(), strict=True))
    )


def main():
    covers = {"choosing": verification.FOR_CHOOSING, "scoring": verification.FOR_SCORING}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--covers", choices=covers, default="scoring")
    parser.add_argument("--strips", action="store_true")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    faulty = replace(SCENES, count=8, recoloured=0.04)
    training = scene_cases(StoreScenes(draw_posters(seed), faulty) for seed in POSTERS)
    training += scene_cases(map(verification.strip_scenes, STRIP_CAMPAIGNS))
    tests = {"covers": cover_cases(given.data, covers[given.covers])}
    if given.strips:
        tests["strips"] = scene_cases(map(verification.strip_scenes, verification.STRIP_CAMPAIGNS))
    rows = [
        [name, "align", *score(cases, lambda case: case[2][:, 0] > 0)]
        for name, cases in tests.items()
    ]
    for seed in SEEDS:
        network = trained(training, seed)
        for name, cases in tests.items():
            rows.append(
                [name, f"network, seed {seed}", *score(cases, lambda c, n=network: n(c) > 0)]
            )
    print_table(["Data", "Method", "F1", "Precision", "Recall"], sorted(rows))


if __name__ == "__main__":
    main()
