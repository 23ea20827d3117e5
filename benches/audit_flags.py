"""How often the flags for retakes and for photos sent twice are raised, rightly and wrongly.

python -m benches.audit_flags PHOTO...    where no two photos are copies
"""

import io
import sys
import time
from collections import Counter

import cv2
import numpy as np
import PIL.Image
from PIL.Image import Resampling

from shelfcore.images import read_image
from shelfcore.synthesis.effects.camera import add_noise, defocus, recompress, shake
from shelfcore.verification.audit.duplicates import CopyFinder, thumbnail
from shelfcore.verification.photo import Photo

# The longer side, the JPEG quality and the filter.
COPIES = (
    (2048, 85, Resampling.BICUBIC),
    (800, 70, Resampling.BICUBIC),
    (640, 20, Resampling.LANCZOS),
    (480, 50, Resampling.NEAREST),
    (320, 30, Resampling.BILINEAR),
)


def copy_of(image, side, quality, resampling):
    size = [round(n * side / max(image.shape)) for n in image.shape[1::-1]]
    return recompress(np.asarray(PIL.Image.fromarray(image).resize(size, resampling)), quality)


def spoiled(image, rng):
    side = max(image.shape)
    for name, copy in {
        "defocus, sigma 0.1% of the side": defocus(image, 0.001 * side),
        "defocus, sigma 0.4% of the side": defocus(image, 0.004 * side),
        "shake, 2% of the side": shake(image, 0.02 * side, rng.uniform(0, 180)),
        "half as bright": image // 2,
        "a fifth as bright": image // 5,
    }.items():
        add_noise(copy, 3, rng)
        yield name, recompress(copy, 85)


def main(paths):
    cv2.setNumThreads(1)
    rng, raised, seconds = np.random.default_rng(0), Counter(), []
    finder = CopyFinder(len(paths) * (1 + len(COPIES)), io.BytesIO())

    def original_of(name, image):
        return finder.original_of(name, thumbnail(Photo(image).colour))

    for path in paths:
        image = read_image(path)
        raised["sent twice: as taken"] += original_of(path, image) is not None
        for side, quality, resampling in COPIES:
            found = original_of("copy", copy_of(image, side, quality, resampling))
            raised[f"sent twice: {side} px, quality {quality}, {resampling.name}"] += found == path
        for name, copy in (("as taken", image), *spoiled(image, rng)):
            photo, start = Photo(copy), time.perf_counter()
            raised[f"retake: {name}"] += photo.retake is not None
            seconds.append(time.perf_counter() - start)
    for name, count in raised.items():
        print(f"{name:<50}{count:>4} of {len(paths)}")
    print(f"retake takes {1000 * np.median(seconds):.1f} ms")


if __name__ == "__main__":
    main(sys.argv[1:])
