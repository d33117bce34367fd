from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from kgvet.graph.graph import fact_table
from kgvet.graph.names import Names
from kgvet.graph.terms import DATES, NO_SCALE, NUMBERS, XSD, typed
from tests.oracles import ENTITIES, RELATIONS, graph_of, graphs


@given(graphs())
def test_the_graph_knows_exactly_its_facts(facts):
    graph = graph_of([*facts, *facts])
    asked = [(s, r, o) for s in [*ENTITIES, "?"] for r in [*RELATIONS, "?"] for o in ENTITIES]
    assert graph.knows(graph.encode(fact_table(asked))).tolist() == [f in facts for f in asked]
    assert sorted(graph.decode(graph.facts).rows()) == sorted(facts)


def test_the_fingerprint_depends_on_the_facts_and_not_their_order():
    facts = [("a", "r", "bc"), ("é", "r", "a")]
    assert graph_of(facts).fingerprint == graph_of(facts[::-1]).fingerprint
    assert graph_of([("a", "r", "bc")]).fingerprint != graph_of([("ab", "r", "c")]).fingerprint


def test_terms_are_found_by_search_in_a_large_vocabulary():
    graph = graph_of([(f"e{i}", "r", f"é{i}") for i in range(500)])
    numbers = graph.entities.numbers(["é7", "e499", "", "e5000", "\U0010ffff"])
    assert graph.entities.terms(numbers[:2]).to_list() == ["é7", "e499"]
    assert numbers[2:].tolist() == [-1] * 3


def test_a_terms_spelling_gives_its_kind_and_value():
    expected = {
        "007": ("id", NO_SCALE, None),
        "NA": ("id", NO_SCALE, None),
        "-1.5e3": ("id", NUMBERS, -1500),
        "1970-01-02": ("id", DATES, 86400),
        "1970-01-02-report": ("id", NO_SCALE, None),
        "http://example.org/a": ("iri", NO_SCALE, None),
        "_:b1": ("blank", NO_SCALE, None),
        '"7"': ("literal", NO_SCALE, None),
        '"chat"@fr': ("literal", NO_SCALE, None),
        f'"+0.702"^^<{XSD}decimal>': ("literal", NUMBERS, 0.702),
        f'"many"^^<{XSD}integer>': ("literal", NO_SCALE, None),
        f'"1971"^^<{XSD}gYear>': ("literal", DATES, 365 * 86400),
    }
    table = typed(pl.Series(list(expected))).fill_nan(None)
    assert {term: tuple(rest) for term, *rest in table.rows()} == expected


@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)), st.integers(-720, 720))
def test_dates_agree_with_the_standard_library(moment, zone):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=zone)))
    table = typed(pl.Series([f'"{moment.isoformat()}"^^<{XSD}dateTime>']))
    assert table["value"][0] == (moment - datetime(1970, 1, 1, tzinfo=UTC)).total_seconds()


def test_dates_before_the_year_one_keep_their_order():
    years = ["-13800000000", "-0500", "-0044", "0001"]
    table = typed(pl.Series([f'"{year}-03-15"^^<{XSD}date>' for year in years]))
    assert (np.diff(table["value"]) > 0).all()


def test_a_term_without_a_name_is_shown_by_its_readable_part():
    names = Names().updated(
        "name", pl.DataFrame({"term": ["Q1", "Q1"], "name": ["first", "later"]})
    )
    shown = [names.name(t) for t in ("Q1", "Q2", "http://example.org/ns#Paris", '"chat"@fr')]
    assert shown == ["first", "Q2", "Paris", "chat"]
