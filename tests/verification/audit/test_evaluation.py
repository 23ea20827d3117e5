import math
from pathlib import Path

import pytest

from shelfcore import InputError
from shelfcore.cli import main
from shelfcore.verification.config import VerifierConfig
from shelfcore.verification.evaluation import Evaluation, Scores, evaluate_verifier, judging
from shelfcore.verification.evaluation.calibration import best_threshold, calibrate_counts
from shelfcore.verification.evaluation.labels import Label, read_labels
from shelfcore.verification.evaluation.scores import Trial
from shelfcore.verification.result import PartResult

PAIR = "photos/whole.jpg,templates/spring.json"


def write_labels(*rows):
    Path("labels.csv").write_text("\n".join(["photo,template,part,present,kind", *rows]))
    return "labels.csv"


def trial(found, share_found, *parts):
    pairs = [
        (Label(Path(), Path(), "", kind == "same", kind, 0), PartResult(status, 0, "", matches=n))
        for kind, status, n in parts
    ]
    return Trial(found, sum(n for *_, n in parts), share_found, pairs)


def test_protocols_on_a_worked_example():
    shown = [("same", "present", 9), ("same", "unknown", 0), ("other", "missing", 2)]
    trials = [
        trial(True, 0.2, *shown, ("other", "unknown", 0), ("recoloured", "missing", 9)),
        trial(False, 0, ("same", "missing", 0), ("other", "missing", 0)),
        trial(True, 0.5, ("recoloured", "present", 9), ("other", "missing", 1)),
    ]
    result = Evaluation(VerifierConfig(), trials)
    assert result.parts() == pytest.approx((7, 5 / 7, 1, 1 / 3, 1 / 2))
    assert result.parts("matched") == (3, 1, 1, 1, 1)
    assert result.parts("heuristic") == pytest.approx((7, 3 / 7, 2 / 5, 2 / 3, 1 / 2))
    assert result.displays() == pytest.approx((3, 1 / 3, 1 / 2, 1 / 2, 1 / 2))
    assert result.displays("matched") == pytest.approx((2, 1 / 2, 1 / 2, 1, 2 / 3))
    assert result.recoloured_rejected() == 0.5
    assert result.absent_parts()["other"] == {"present": 0, "missing": 2, "unknown": 1}
    assert math.isnan(Scores.of([(False, False)]).precision)
    with pytest.raises(InputError, match="only the method count"):
        calibrate_counts(result)


def test_threshold_lies_midway_in_the_gap():
    threshold, scores = best_threshold([(False, 0), (False, 4), (True, 11), (True, 90)])
    assert (threshold, scores.f1) == (7, 1)


def test_calibrated_flags_give_the_promised_scores(here, capsys, monkeypatch):
    opened, photo = [], judging.Photo
    monkeypatch.setattr(judging, "Photo", lambda path: opened.append(path) or photo(path))
    labels = write_labels(
        *(
            f"photos/{name}.jpg,templates/{campaign}.json,{part},"
            f"{campaign == 'spring' and name != f'no-{part}'}"
            for campaign in ("spring", "winter")
            for name in ("whole", "no-left")
            for part in ("header", "left", "right")
        )
    )
    command = ["verifier", "evaluate", labels, "--workers", "1"]
    assert main([*command, "--calibrate", "--verdicts", "new/verdicts.csv"]) == 0
    assert len(opened) == 2
    *_, promise, flags = capsys.readouterr().out.splitlines()
    assert "display F1 is 1.000 and part F1 1.000" in promise
    assert main([*command, *flags.split()]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[-1] for line in lines if "Table III" in line] == ["1.000"] * 2
    assert read_labels("new/verdicts.csv") == read_labels(labels)
    assert main([*command, "--verdicts", labels]) == 2


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("Yes", " no"), ("TRUE", "False")])
def test_labels_as_people_type_them(here, yes, no):
    labels = write_labels(f"{PAIR},left,{yes}", f"{PAIR},right,{no},Recolored", f"{PAIR},left,1")
    assert [label[3:5] for label in read_labels(labels)] == [(True, ""), (False, "recoloured")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{PAIR},left,maybe", "present is 'maybe'"),
        (f"{PAIR},left,", "present is empty"),
        (f"{PAIR},roof,1", "no part 'roof', only header, left, right"),
        (f"{PAIR},header,0", "another label than row 2"),
        (f"{PAIR},left,1,recoloured", "cannot be labelled present"),
        ("lost.jpg,templates/spring.json,left,1", "no file lost.jpg"),
        ("labels.csv,templates/spring.json,left,1", "is not an image"),
    ],
)
def test_errors_name_the_row(here, row, message):
    with pytest.raises(InputError, match=rf"labels\.csv, row 3: .*{message}"):
        evaluate_verifier(write_labels(f"{PAIR},header,1", row), VerifierConfig(method="count"))
