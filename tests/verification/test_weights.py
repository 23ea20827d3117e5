"""Weight files: those that the user gives, and downloads, for which local files stand in."""

import hashlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from shelfcore.errors import InputError
from shelfcore.verification.extractors import load_extractor

torch = pytest.importorskip("torch")
kornia = pytest.importorskip("kornia")
huggingface_hub = pytest.importorskip("huggingface_hub")
aliked = pytest.importorskip("shelfcore.verification.extractors.aliked")


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    return tmp_path / "torch" / "hub" / "shelfcore"


@pytest.fixture
def publish_superpoint(monkeypatch, random_superpoint):
    """Puts the random weights where the hub's file would be, with the digest that it states."""
    file = random_superpoint[1]

    def publish(digest):
        metadata = SimpleNamespace(etag=digest)
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_: file.as_uri())
        monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda _: metadata)

    return publish


def test_superpoint_is_downloaded_once(publish_superpoint, random_superpoint):
    publish_superpoint(hashlib.sha256(random_superpoint[1].read_bytes()).hexdigest())
    load_extractor("superpoint")
    publish_superpoint(None)
    load_extractor("superpoint")


@pytest.mark.parametrize(("digest", "reason"), [("0" * 64, "invalid hash"), ("", "no SHA-256")])
def test_an_unproven_download_is_not_kept(publish_superpoint, cache, digest, reason):
    publish_superpoint(digest)
    with pytest.raises(InputError, match=f"could not be downloaded .*{reason}"):
        load_extractor("superpoint")
    assert not list(cache.glob("*"))


def test_only_the_official_aliked_passes_its_digest(monkeypatch, shared):
    for name, reason in (("absent.pth", "No such file"), ("aliked-n16rot.pth", "invalid hash")):
        monkeypatch.setattr(aliked, "_URL", (shared / "weights" / name).as_uri())
        with pytest.raises(InputError, match=reason):
            load_extractor("aliked")
    monkeypatch.setattr(aliked, "_URL", (shared / "weights" / "aliked-t16.pth").as_uri())
    load_extractor("aliked")


@pytest.mark.parametrize("variant", ["aliked-t16", "aliked-n16", "aliked-n32"])
def test_alikeds_variant_is_read_from_the_file(tmp_path, variant):
    torch.save(kornia.feature.ALIKED(variant).state_dict(), tmp_path / "weights.pth")
    generator = torch.get_rng_state()
    load_extractor("aliked", tmp_path / "weights.pth")
    assert torch.equal(torch.get_rng_state(), generator)


@pytest.mark.parametrize("name", ["aliked", "superpoint"])
@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("absent.pth", None, "No such file"),
        ("empty.pth", b"", "is not a safetensors or PyTorch file"),
        ("page.safetensors", b"<html>", "is not a safetensors or PyTorch file"),
        ("list.pth", [1, 2], "is not a safetensors or PyTorch file"),
        ("other.pth", {"weight": torch.zeros(3)}, "does not hold weights of"),
    ],
)
def test_bad_files_are_named(tmp_path, name, file, content, message):
    if isinstance(content, bytes):
        (tmp_path / file).write_bytes(content)
    elif content is not None:
        torch.save(content, tmp_path / file)
    with pytest.raises(InputError, match=f"{file}: {message}"):
        load_extractor(name, tmp_path / file)


def test_code_in_a_file_is_not_run(tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return Path.touch, (tmp_path / "mark",)

    torch.save({"weight": LeavesAMark()}, tmp_path / "weights.pth")
    with pytest.raises(InputError):
        load_extractor("aliked", tmp_path / "weights.pth")
    assert not (tmp_path / "mark").exists()
