import pytest

from kgvet.formats import frames, opening, rdf_in, rows


@pytest.fixture(params=["whole", "in small blocks"])
def any_blocks(request, monkeypatch):
    """A file must read the same wherever its blocks end."""
    if request.param != "whole":
        monkeypatch.setattr(opening, "BLOCK", 7)
        monkeypatch.setattr(rdf_in, "_BATCH", 2)
        for module in (rows, frames):
            monkeypatch.setattr(module, "_ROWS_AT_ONCE", 2)
