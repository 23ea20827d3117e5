import pytest

from shelfcore.detection.config import DetectorConfig
from tests.inputs import synthesizer

pytest.importorskip("timm")


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A COCO set that the trained model has not seen."""
    from shelfcore import write_dataset

    folder = tmp_path_factory.mktemp("scenes")
    write_dataset(synthesizer(count=4, size=(160, 96), seed=1, rotation_probability=0), folder)
    return folder


@pytest.fixture(scope="session")
def run(tmp_path_factory, scenes):
    from shelfcore.detection.trainer import train_detector

    folder = tmp_path_factory.mktemp("run")
    config = DetectorConfig(
        model="tiny", steps=120, learning_rate=0.01, size=(160, 96), validations=2, augment=False
    )
    made = synthesizer(size=(160, 96), rotation_probability=0)
    train_detector([made], folder, config, validation=[scenes])
    return folder
