"""Labelled photos of a display in a store, drawn from its template."""

from shelfcore.verification.scenes.config import StoreSceneConfig
from shelfcore.verification.scenes.drawn_template import draw_template
from shelfcore.verification.scenes.folder import write_store_scenes
from shelfcore.verification.scenes.generator import PartTruth, StoreScene, StoreScenes

__all__ = [
    "PartTruth",
    "StoreScene",
    "StoreSceneConfig",
    "StoreScenes",
    "draw_template",
    "write_store_scenes",
]
