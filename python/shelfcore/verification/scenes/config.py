"""The settings that, with a template and an index, decide a store scene."""

from dataclasses import dataclass
from numbers import Integral

from shelfcore.errors import InputError, require_between
from shelfcore.images import Size

_LIMITS = {"shift": 0.2, "scale": 0.5, "perspective": 35, "roll": 180, "light": 2, "blur": 10}
_WHOLE = {"count": (1, 10**9), "seed": (0, 2**64 - 1), "jpeg_quality": (1, 100)}


@dataclass(frozen=True, kw_only=True)
class StoreSceneConfig:
    """How store scenes are made. A strength is the worst case: each scene draws its own.

    Attributes:
        count: Scenes in the set.
        size: Width and height of every photo.
        seed: Another seed gives other scenes.
        strip_height: The least and the most height of the thinnest part, in photo pixels. By
            default the display spans 55% to 90% of the frame.
        absent: The chance that the store shows none of the display.
        missing: The chance that a part was not put up.
        covered: The chance that a card hides some or most of a part.
        recoloured: The chance that a part has other colours.
        wrong_price: The chance that a part with an exact region shows another price there.
        replaced: The chance that another campaign's artwork hangs in a part's place.
        repeated: The chance that a part hangs a second time, beside the display.
        logo_packs: The share of packs that carry the campaign's logo.
        shift: How far a part strays, as a share of the display's shorter side.
        scale: How much a part grows or shrinks, as a share of its size.
        perspective: The angle at which the shelves recede, in degrees.
        roll: The tilt of the phone, in degrees.
        any_rotation: The chance of a photo on its side, upside down or at any other angle.
        light: Wrong exposure, uneven light and colour cast, where 1 is a poor photo.
        glare: The opacity of a reflection on the display, in half of the photos.
        blur: The sigma of defocus in pixels. A third of the photos are also shaken.
        noise: The sigma of grain in grey levels.
        jpeg_quality: The lowest quality. 100 leaves the photo uncompressed.
    """

    count: int = 100
    size: Size = (1600, 1200)
    seed: int = 0
    strip_height: tuple[float, float] | None = None
    absent: float = 0.1
    missing: float = 0.15
    covered: float = 0.1
    recoloured: float = 0.04
    wrong_price: float = 0.1
    replaced: float = 0.06
    repeated: float = 0.05
    logo_packs: float = 0.15
    shift: float = 0.04
    scale: float = 0.12
    perspective: float = 25.0
    roll: float = 6.0
    any_rotation: float = 0.2
    light: float = 1.0
    glare: float = 0.65
    blur: float = 1.5
    noise: float = 7.0
    jpeg_quality: int = 45

    def __post_init__(self) -> None:
        faults = ("missing", "covered", "recoloured", "wrong_price", "replaced")
        shares = (*faults, "absent", "repeated", "logo_packs", "any_rotation", "glare")
        for name, most in (dict.fromkeys(shares, 1) | _LIMITS | {"noise": 50}).items():
            require_between(name, getattr(self, name), 0, most)
        total = round(sum(getattr(self, name) for name in faults), 9)
        require_between(f"the sum of {', '.join(faults)}", total, 0, 1)
        whole = [(name, getattr(self, name), limits) for name, limits in _WHOLE.items()]
        if len(self.size) != 2:
            raise InputError(f"size must be (width, height), not {self.size}")
        whole += [("each side of size", side, (64, 6144)) for side in self.size]
        for name, value, limits in whole:
            if not isinstance(value, Integral):
                raise InputError(f"{name} must be a whole number, not {value!r}")
            require_between(name, int(value), *limits)
        if self.strip_height is not None:
            least, tallest = self.strip_height
            require_between("the least strip_height", least, 4, tallest)
            require_between("the most strip_height", tallest, least, min(self.size))
