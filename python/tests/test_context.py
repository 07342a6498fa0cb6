"""The names of devices."""

import sys
from types import SimpleNamespace

import bregot
import pytest
from bregot import _context


@pytest.mark.parametrize(("name", "card"), [("cuda", 1), ("cuda:0", 0)])
def test_a_torch_device_without_an_index_is_the_current_card(monkeypatch, name, card):
    device = type("device", (), {"__module__": "torch", "__str__": lambda _: name})()
    torch = SimpleNamespace(cuda=SimpleNamespace(current_device=lambda: 1))
    opened = SimpleNamespace(cuda=lambda index, *_: index)
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(_context, "_core", SimpleNamespace(Context=opened))
    assert bregot.Context(device).device == f"cuda:{card}"
