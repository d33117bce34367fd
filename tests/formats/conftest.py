import pytest

import kgvet
from kgvet.formats import opening, rows
from kgvet.formats.readers import json_records, parquet, rdf, workbooks


@pytest.fixture(params=["whole", "in small blocks"])
def any_blocks(request, monkeypatch):
    """A file must read the same wherever its blocks end."""
    if request.param != "whole":
        monkeypatch.setattr(opening, "BLOCK", 7)
        monkeypatch.setattr(rdf, "_BATCH", 2)
        monkeypatch.setattr(json_records, "_RECORDS_AT_ONCE", 2)
        for module in (rows, parquet, workbooks):
            monkeypatch.setattr(module, "_ROWS_AT_ONCE", 2)


@pytest.fixture
def load_once(tmp_path):
    def load(*files, **settings):
        """Files are (name, content)."""
        for name, content in files:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        folder = tmp_path / f"project{len(list(tmp_path.glob('project*')))}"
        return kgvet.Project.create(folder, *(tmp_path / name for name, _ in files), **settings)

    return load


@pytest.fixture
def load(load_once, any_blocks):
    return load_once
