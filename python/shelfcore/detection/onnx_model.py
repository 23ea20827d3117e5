"""Runs an exported network with ONNX Runtime, and without torch."""

from pathlib import Path

import onnxruntime

from shelfcore.boxes import Floats
from shelfcore.detection.card import KIND, DetectorCard
from shelfcore.detection.detector import Predict
from shelfcore.errors import InputError
from shelfcore.images import Image
from shelfcore.training.model_card import CARD, decode_card


def open_exported(path: Path) -> tuple[Predict, DetectorCard]:
    try:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base
        raise InputError("is neither a training's folder nor a whole ONNX file", path) from error
    if not (text := session.get_modelmeta().custom_metadata_map.get(CARD)):
        raise InputError("was not written by `shelfcore detector export`", path)

    def predict(view: Image) -> tuple[Floats, Floats]:
        logits, offsets = session.run(None, {"images": view[None]})
        return logits[0], offsets[0]

    return predict, decode_card(text, path, KIND, DetectorCard)
