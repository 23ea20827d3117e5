import pytest


@pytest.fixture(scope="session")
def random_superpoint(tmp_path_factory):
    """The SuperPoint of transformers with seeded weights, and the file that it saves them in."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    model = transformers.SuperPointForKeypointDetection(transformers.SuperPointConfig()).eval()
    for parameter in model.parameters():  # its own initialisation gives nearly constant maps
        if parameter.ndim > 1:
            torch.nn.init.kaiming_normal_(parameter)
        else:
            torch.nn.init.normal_(parameter, std=0.05)
    folder = tmp_path_factory.mktemp("superpoint")
    model.save_pretrained(folder)
    return model, folder / "model.safetensors"
