"""A detector whose network is exact: it sees each bright rectangle that is large enough."""

import cv2
import numpy as np

from shelfcore import _core
from shelfcore.detection.card import DetectorCard
from shelfcore.detection.config import DetectionConfig
from shelfcore.detection.detector import Detector

CARD = DetectorCard("d0", (512, 512), ["object"], [(s, s) for s in np.linspace(1, 2, 9)], 20)


def predict(view):
    size = view.shape[1::-1]
    stats = cv2.connectedComponentsWithStats((view[..., 0] > 160).astype(np.uint8))[2][1:, :4]
    xywh = stats[stats[:, 2:].min(axis=1) >= 8].astype(np.float32)
    pairs, anchors = _core.assign_anchors(
        size, CARD.anchors, xywh + np.pad(xywh[:, :2], [(0, 0), (2, 0)])
    )
    count = 9 * sum(-(-size[0] // 2**n) * -(-size[1] // 2**n) for n in range(3, 8))
    logits, offsets = np.full((count, 1), -9, np.float32), np.zeros((count, 4), np.float32)
    boxes, sides = xywh[pairs[:, 1]], anchors[:, 2:] - anchors[:, :2]
    shift = (boxes[:, :2] + boxes[:, 2:] / 2 - anchors[:, :2]) / sides - 0.5
    logits[pairs[:, 0]] = 3
    offsets[pairs[:, 0]] = np.hstack([shift[:, ::-1], np.log(boxes[:, 2:] / sides)[:, ::-1]])
    return logits, offsets


def detector(**settings):
    return Detector(predict, CARD, DetectionConfig(**settings))


def lattice(columns, rows, side, pitch):
    corners = pitch * np.stack(np.meshgrid(range(columns), range(rows)), -1).reshape(-1, 2) + 8
    return np.hstack([corners, corners + side])


def draw(size, xyxy):
    image = np.full((size[1], size[0], 3), 64, np.uint8)
    for x1, y1, x2, y2 in np.asarray(xyxy, int):
        image[y1:y2, x1:x2] = 255
    return image
