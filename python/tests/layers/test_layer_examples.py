"""The two examples, and the programs of docs/layers.md."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/layers.md").read_text()


def test_the_attention_models_loss_falls_as_it_does_with_entmax(monkeypatch, capsys):
    entmax, layers = pytest.importorskip("entmax"), pytest.importorskip("bregot.torch")
    example = runpy.run_path(f"{ROOT}/examples/sparse_attention.py", run_name="__main__")
    losses, alphas = example["losses"], example["alphas"]
    assert "each head's alpha" in capsys.readouterr().out
    assert np.mean(losses[-10:]) < 0.01 * losses[0]
    assert (alphas > 1.4).all() and (example["attention"] == 0).double().mean() > 0.05

    monkeypatch.setattr(layers, "entmax", entmax.entmax_bisect)
    monkeypatch.setattr(layers, "Entmax15Loss", entmax.Entmax15Loss)
    theirs, their_alphas, _ = runpy.run_path(f"{ROOT}/examples/sparse_attention.py")["train"]()
    assert theirs != losses  # They were found by other code.
    assert_allclose(losses, theirs, atol=1e-3)
    assert_allclose(alphas, their_alphas, atol=1e-3)


def test_the_cloud_flows_onto_the_ring(capsys):
    with pytest.importorskip("jax").enable_x64(False):
        points = np.asarray(runpy.run_path(f"{ROOT}/examples/cloud_flow.py")["points"])
    *divergences, distance = map(float, re.findall(r"\S+$", capsys.readouterr().out, re.M))
    assert divergences == sorted(divergences, reverse=True)
    assert divergences[-1] < 1e-4 * divergences[0] and distance < 0.02
    sectors = np.histogram(np.arctan2(*points.T), 6, (-np.pi, np.pi))[0]
    assert_allclose(sectors, len(points) / 6, atol=2)


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_the_manual_runs_and_names_everything(name):
    layers = pytest.importorskip(f"bregot.{name}")
    programs = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
    own = [program for program in programs if ("import jax" in program) == (name == "jax")]
    assert own
    for program in own:
        exec(program, {})
    for public in layers.__all__:
        assert getattr(layers, public).__doc__ and re.search(rf"`{public}\b", MANUAL), public
