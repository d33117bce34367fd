"""Files to save. The header Set-Aside counts what a file's format cannot hold."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import APIRouter, Response

from kgvet.errors import KgvetError
from kgvet.formats.patches import table_bytes
from kgvet.web.api.common import TheWorkspace, Threshold, attachment
from kgvet.web.report import report_page

router = APIRouter(tags=["downloads"], default_response_class=Response)


@router.get("/patch/original")
def original_files(workspace: TheWorkspace, threshold: Threshold = None) -> Response:
    """The repaired graph in the files and the layout that it came in, as a ZIP file."""
    with _scratch() as path:
        workspace.project.export(path, "original", graph=True, threshold=threshold)
        return attachment(Path(shutil.make_archive(str(path), "zip", path)).read_bytes())


@router.get("/patch/{format}")
def patch_file(
    workspace: TheWorkspace,
    format: str,
    threshold: Threshold = None,
    reverse: bool = False,
    graph: bool = False,
    base: str | None = None,
    key: str | None = None,
    set_aside: bool = False,
) -> Response:
    """The patch, or the repaired graph, as `kgvet export` writes it.

    `set_aside` gives the rows that the format cannot hold, as TSV.
    """
    data, _, aside = workspace.project.render(
        format, threshold=threshold, reverse=reverse, graph=graph, base=base, key=key
    )
    return attachment(table_bytes(aside, "tsv") if set_aside else data, len(aside))


@router.get("/rule-file/{format}")
def rule_file(workspace: TheWorkspace, format: str, base: str | None = None) -> Response:
    """The rules, as `kgvet export-rules` writes them. SHACL holds the accepted constraints."""
    if format == "shacl" and not workspace.project.constraints():
        raise KgvetError("no constraint is accepted yet, so there are no shapes to write.")
    with _scratch() as path:
        skipped = workspace.project.export_rules(path, format, base)
        return attachment(path.read_bytes(), len(skipped))


@router.get("/verdict-file/{format}")
def verdict_file(workspace: TheWorkspace, format: str) -> Response:
    """As `kgvet export-verdicts` writes it."""
    with _scratch() as path:
        workspace.project.export_verdicts(path, format)
        return attachment(path.read_bytes())


@router.get("/report")
def report(workspace: TheWorkspace, threshold: Threshold = None) -> Response:
    """As `kgvet report` writes it."""
    return attachment(report_page(workspace, threshold))


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="kgvet-") as folder:
        yield Path(folder) / "download"
