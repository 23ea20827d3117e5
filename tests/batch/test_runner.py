import pytest

import shelfcore as sc
from shelfcore.batch import map_in_order, run_job
from tests.inputs import contents

EXPECTED = [index**2 for index in range(20)]


class Squares:
    title = "Squaring"
    task_count = 20
    tasks_per_chunk = 2
    record_type = int

    def __init__(self, out, stop_at=None, setting="a"):
        self.out, self.stop_at, self.setting, self.ran = out, stop_at, setting, []

    def fingerprint(self):
        return {"setting": self.setting}

    def outputs(self):
        return ["squares/*.txt"]

    def run(self, index):
        if index == self.stop_at:
            raise KeyboardInterrupt
        self.ran.append(index)
        (self.out / f"squares/{index}.txt").write_text(self.setting)
        return index**2

    def is_intact(self, index, record):
        return (self.out / f"squares/{index}.txt").exists()

    def collect(self, records):
        return list(records)


def run(job, **options):
    return run_job(job, sc.RunOptions(**options))


@pytest.fixture
def interrupted(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(Squares(tmp_path, stop_at=10))
    return tmp_path


def assert_resumes_at(folder, first):
    job = Squares(folder)
    assert run(job) == EXPECTED
    assert sorted(job.ran) == list(range(first, 20))


def test_finished_tasks_are_not_run_again(interrupted):
    assert_resumes_at(interrupted, 10)


@pytest.mark.parametrize("end", [b"8", b"81", b"\0\0\n"])
def test_a_torn_journal_is_cut_back(interrupted, end):
    journal = interrupted / ".shelfcore/journal.jsonl"
    journal.write_bytes(journal.read_bytes().removesuffix(b"81\n") + end)
    with pytest.raises(KeyboardInterrupt):
        run(Squares(interrupted, stop_at=13))
    assert_resumes_at(interrupted, 13)


def test_a_deleted_output_is_made_again(interrupted):
    (interrupted / "squares/3.txt").unlink()
    assert_resumes_at(interrupted, 3)


def test_other_settings_are_refused_until_overwriting_is_asked_for(interrupted):
    before = contents(interrupted)
    with pytest.raises(sc.OutputError, match="begun with other setting;"):
        run(Squares(interrupted, setting="b"))
    assert contents(interrupted) == before
    assert run(Squares(interrupted, setting="b"), overwrite=True) == EXPECTED
    assert set(contents(interrupted / "squares").values()) == {b"b"}


@pytest.mark.parametrize(
    ("old", "new", "overwrite", "message"),
    [
        ('"format_version": 1', '"format_version": 2', False, "another version"),
        ("{", "", False, "damaged"),
        ("squares/*.txt", "../*.none", True, "damaged"),
    ],
)
def test_a_state_that_cannot_be_trusted_is_refused(interrupted, old, new, overwrite, message):
    state = interrupted / ".shelfcore/run.json"
    state.write_text(state.read_text().replace(old, new))
    with pytest.raises(sc.OutputError, match=message):
        run(Squares(interrupted), overwrite=overwrite)


def test_a_finished_run_is_not_repeated(tmp_path):
    run(Squares(tmp_path))
    with pytest.raises(sc.OutputError, match="holds a finished run"):
        run(Squares(tmp_path))


def test_a_users_folder_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(sc.OutputError, match="is not empty"):
        run(Squares(tmp_path))
    with pytest.raises(sc.OutputError, match=r"mine\.txt"):
        run(Squares(tmp_path / "mine.txt"), overwrite=True)
    assert contents(tmp_path) == {"mine.txt": b"mine"}


def test_workers_stay_close_behind_the_reader():
    tasks = iter(range(1000))
    results = map_in_order(lambda task: -task, tasks, workers=2)
    assert [next(results) for _ in range(5)] == [0, -1, -2, -3, -4]
    assert next(tasks) < 20
