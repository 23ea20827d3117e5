"""Templates of drawn pictures, which vary more than drawn campaigns do."""

import numpy as np

from shelfcore.synthesis.samples.pictures import draw_picture
from shelfcore.verification.template import Part, Template

_WIDTH, _GAP = 400, 20
_HEIGHT = 520


def draw_posters(seed: int) -> Template:
    """Rows of one or two unrelated pictures, from strips to panels."""
    rng = np.random.default_rng([seed, _WIDTH])
    sheet, top = np.zeros((_HEIGHT, _WIDTH, 4), np.uint8), 0
    parts: list[Part] = []
    while (height := min(round(10 ** rng.uniform(1.6, 2.3)), _HEIGHT - top)) >= 40:
        split = round(_WIDTH * rng.uniform(0.35, 0.65))
        for left, right in [(0, _WIDTH)] if height < 110 else [(0, split), (split + _GAP, _WIDTH)]:
            window = sheet[top : top + height, left:right]
            window[..., :3], window[..., 3] = draw_picture((right - left, height), rng), 255
            parts.append(Part(f"part-{len(parts) + 1}", (left, top, right, top + height)))
        top += height + _GAP
    return Template(sheet, parts, name=f"posters-{seed}")
