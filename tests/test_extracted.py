"""Graphs that were extracted from text, whose edges have sentences, scores and documents."""

import random

import polars as pl
import pytest

import kgvet


def extracted(phrases):
    """The rows, and the wrong facts: most with a low score, or from two of the documents."""
    rng, rows, wrong = random.Random(0), [], set()
    for at in range(1000):
        fact = f"e{rng.randrange(400)}", f"phrase {at % phrases}", f"e{rng.randrange(400)}"
        score, document = rng.random(), rng.randrange(10)
        rows.append((*fact, f"Sentence {at}.", score, f"d{document}"))
        if rng.random() < (0.7 if score < 0.1 or document < 2 else 0.02):
            wrong.add(fact)
    headings = ["subject", "relation", "object", "sentence", "confidence", "document"]
    return pl.DataFrame(rows, headings, orient="row"), wrong


def errors_found(project, wrong):
    audit, found = project.audit(), 0
    for _ in range(100):
        question = audit.ask()
        audit.answer(question, question.fact not in wrong)
        found += question.fact in wrong
    return found


@pytest.mark.parametrize("phrases", [4, 1000])
def test_scores_and_documents_lead_the_audit_to_errors(tmp_path, phrases):
    rows, wrong = extracted(phrases)
    bare = errors_found(kgvet.Project.create(tmp_path / "bare", rows[:, :3]), wrong)
    assert errors_found(kgvet.Project.create(tmp_path / "whole", rows), wrong) > 1.5 * bare


def test_a_graph_of_phrases_has_no_rules_and_its_questions_show_their_source(tmp_path):
    rows, _ = extracted(1000)
    project = kgvet.Project.create(tmp_path, rows)
    assert project.mine().is_empty()
    assert "no rules to find" in project.status()["rules"]["remark"]
    question = project.audit().ask()
    own = rows.filter(relation=question.relation).cast(pl.String).row(0, named=True)
    assert question.details == tuple(own.items())[3:]
