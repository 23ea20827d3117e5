"""Algorithm 1 of the synthesis paper, line by line, with the readings of docs/synthesis.md."""

import numpy as np

f32 = np.float32


class SplitMix64:
    def __init__(self, state):
        self.state = state

    def next(self):
        self.state = z = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def below(self, count):
        return self.next() * count >> 64

    def unit(self):
        return f32((self.next() >> 40) / 2**24)


def plan(synthesizer, index):
    """The background, the layout, and each paste's item, box and degrees."""
    config, catalog = synthesizer.config, synthesizer.catalog
    random = SplitMix64(SplitMix64(SplitMix64(config.seed).next() ^ index).next())
    background = random.below(len(synthesizer.backgrounds))
    layout = random.below(len(synthesizer.layouts))
    scene = f32(config.size or synthesizer.backgrounds.sizes[background])
    photo, reference = f32(synthesizer.layouts[layout].size), synthesizer.layouts[layout].xyxy
    scaled = [box * np.tile(scene / photo, 2) for box in reference if min(_size(box)) > 2]  # (4)
    free = [box for box in scaled if min(_size(box)) >= 2]
    stretch = (scene[0] / photo[0]) / (scene[1] / photo[1])
    aspects = [f32(item.cutout.size[0]) / f32(item.cutout.size[1]) for item in catalog.items]
    unused = []

    similarity_flag, last_box, last_item, annotation = False, None, None, []
    for _ in range(len(free)):
        unused = unused or sorted(range(len(catalog)), key=aspects.__getitem__)
        if similarity_flag:
            distances = [((_centre(box) - _centre(last_box)) ** 2).sum() for box in free]
            box = free.pop(np.argmin(distances))  # (7)
            item = _most_similar(synthesizer, unused, last_item)  # (8)
        else:
            box = free.pop(random.below(len(free)))
            if config.method in {"paper", "align-aspect"}:
                item = _best_fitting(config, aspects, unused, box, stretch, random)  # (9)
            else:
                item = unused[random.below(len(unused))]
        unused = [other for other in unused if other != item]
        if config.method == "random":
            box = _anywhere(_size(box).prod(), aspects[item], scene, random)
        turned = random.unit() < f32(config.rotation_probability)
        degrees = (2 * random.unit() - 1) * f32(config.max_rotation) if turned else 0
        annotation.append((item, box.tolist(), float(degrees)))
        last_box, last_item = box, item
        if config.method in {"paper", "align-sim"}:
            similarity_flag = random.unit() < f32(config.similarity_probability)
    return background, layout, annotation


def _size(box):
    return box[2:] - box[:2]


def _centre(box):
    return (box[:2] + box[2:]) / 2


def _most_similar(synthesizer, unused, last):
    items, kind = synthesizer.catalog.items, synthesizer.config.similarity
    if kind == "features":
        vectors = synthesizer.catalog.embeddings
        return max(sorted(unused), key=lambda item: vectors[item] @ vectors[last])
    after_last = [*range(last + 1, len(items)), *range(last + 1)]
    group = [i for i in after_last if getattr(items[i], kind) == getattr(items[last], kind)]
    return next((item for item in group if item in unused), group[0])


def _best_fitting(config, aspects, unused, box, stretch, random):
    target = _size(box)[0] / _size(box)[1]
    misses = {item: abs(aspects[item] - target) for item in unused}
    if config.aspect_tolerance == 0:
        return min(sorted(unused), key=misses.get)
    miss = min(misses.values())
    if miss > f32(0.1) * target:
        miss = max(miss, abs(target / stretch - target))
    near = [item for item in unused if misses[item] <= miss + f32(config.aspect_tolerance) * target]
    return near[random.below(len(near))]


def _anywhere(area, aspect, scene, random):
    height = min(np.sqrt(area / aspect), scene[1], scene[0] / aspect)
    size = f32([height * aspect, height])
    corner = f32([random.unit(), random.unit()]) * (scene - size)
    return np.concatenate([corner, corner + size])
