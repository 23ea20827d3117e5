import re
from pathlib import Path

import pytest

from tests.inputs import synth_arguments


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_the_examples_run(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    guide = (Path(__file__).parents[1] / "docs/synthesis.md").read_text(encoding="utf-8")
    synth_arguments(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec("".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), names)
    assert len(names["images"]) == 4
