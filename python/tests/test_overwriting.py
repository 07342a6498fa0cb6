"""A checkpoint and any other file are never written over each other."""

import bregot
import pytest


@pytest.fixture
def mix():
    return bregot.Aggregator(2)


def test_a_page_does_not_replace_a_checkpoint(mix, tmp_path):
    mix.save(tmp_path / "s")
    stored = (tmp_path / "s").read_bytes()
    with pytest.raises(ValueError, match="is a state file or checkpoint"):
        bregot.Report(mix).write_html(tmp_path / "s")
    assert (tmp_path / "s").read_bytes() == stored


def test_a_checkpoint_replaces_only_a_checkpoint_or_an_empty_file(mix, tmp_path):
    path, report = tmp_path / "page.html", bregot.Report(mix)
    for _ in range(2):
        report.write_html(path)
    with pytest.raises(bregot.CheckpointError, match="is no state file or checkpoint"):
        mix.save(path)
    assert path.read_text() == report.html()
    path.write_text("")
    for _ in range(2):
        mix.update([0, 1])
        mix.save(path)
    assert bregot.Aggregator.load(path).account().rounds == 2


def test_a_page_that_cannot_be_written_is_the_systems_error(mix, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        bregot.Report(mix).write_html(tmp_path / "nowhere" / "page.html")
