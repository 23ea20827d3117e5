"""The template of an invented campaign."""

import numpy as np

from shelfcore.errors import require_between
from shelfcore.images import size_of
from shelfcore.synthesis.samples.artwork import STRIP_ASPECT, Campaign
from shelfcore.verification.template import Part, Region, Template

_STRIP_HEIGHT = 44
_GAP = 40
_STREAM = 2**31  # or a campaign would share its brand with the sample catalog of the same seed


def draw_template(seed: int = 0, strips: int = 3, strip_aspect: float | None = None) -> Template:
    """A header with a price, identical shelf strips and two side panels, laid out as they hang.

    The strips are 25 to 30 times as long as high, unless `strip_aspect` says otherwise.
    """
    require_between("strips", strips, 0, 12)
    rng = np.random.default_rng([seed, _STREAM])
    campaign = Campaign.invent(rng)
    aspect = rng.uniform(25, 30) if strip_aspect is None else strip_aspect
    require_between("strip_aspect", aspect, STRIP_ASPECT, 60)
    width, pitch = round(aspect * _STRIP_HEIGHT), int(rng.integers(290, 340))
    header_height, side_width = int(rng.integers(260, 360)), int(rng.integers(220, 290))
    left, top = side_width + _GAP, header_height + _GAP
    height = max(strips, 2) * pitch - _GAP

    header = campaign.draw((width, header_height), rng)
    strip = campaign.draw((width, _STRIP_HEIGHT), rng)
    panels = {"header": (header, left, 0)}
    for number in range(1, strips + 1):
        panels[f"strip-{number}"] = strip, left, header_height + number * pitch - _STRIP_HEIGHT
    for name, x in (("left", 0), ("right", left + width + _GAP)):
        panels[name] = campaign.draw((side_width, min(height, 4 * side_width)), rng), x, top

    artwork, parts = np.zeros((top + height, width + 2 * left, 4), np.uint8), []
    for name, (panel, x, y) in panels.items():
        right, bottom = np.add((x, y), size_of(panel.image)).tolist()
        artwork[y:bottom, x:right, :3], artwork[y:bottom, x:right, 3] = panel.image, 255
        parts.append(Part(name, (x, y, right, bottom)))
    prices = [header.price_box] if header.price_box else []
    exact = [Region("price", (x1 + left, y1, x2 + left, y2)) for x1, y1, x2, y2 in prices]
    return Template(artwork, parts, exact, f"{campaign.brand.name.lower()}-{seed}")
