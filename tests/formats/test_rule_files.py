import contextlib
import re
from collections import defaultdict

import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgvet
from kgvet.formats.rules_in import read_rules
from kgvet.graph.terms import XSD
from kgvet.rules.parser import parse_rule

LINES = {
    "?c  <p>  ?a  ?c  <q r>  ?b   => ?a  <s>  ?b\t0,5\t9": 'p(c, a) & "q r"(c, b) => s(a, b) [any]',
    "Starting the mining phase... ?a p <A_(b,_c)> => ?a q X": 'p(a, "A_(b,_c)") => q(a, "X") [any]',
    "?a  p  ?b  ?a  differentFrom  ?b   => ?b  p  ?a": "p(a, b) & a != b => p(b, a) [any]",
    "p(?f,?b) q(?a,?f)  => p(?a,?b)\t0.85": "q(a, f) & p(f, b) => p(a, b) [any]",
    "9\t4\t0.4\tP1(X,Q8) <= P2(A,X), P3(A,Q9)": 'P2(c, a) & P3(c, "Q9") => P1(a, "Q8")',
    "9\t4\t0.4\t/a/b(Q7,Y) <= /c./d(Y,A)": '/c./d(b, c) => /a/b("Q7", b)',
    "9\t4\t0.4\tp(X,me_myself_i) <= q(me_myself_i,X)": "q(a, a) => p(a, a)",
    "<p>(V0, V1) :- <q>(V1, V0), not Q5(V0)\thc:\t0.1": 'q(b, a) & not type(a, "Q5") => p(a, b)',
    "p(V0, V1) :- q(V0, V1), not r(%<x>%, V1)": 'q(a, b) & not r("x", b) => p(a, b)',
    "b(subject,v0) & d(object,v1) & >(v0,v1) => not s(subject,object)": (
        "b(a, c) & d(b, d) & c > d => not s(a, b) [any]"
    ),
    "s(subject,http://x/A,_B) & c(object,http://x/A,_B) => s(subject,object)": (
        "s(a, <http://x/A,_B>) & c(b, <http://x/A,_B>) => s(a, b) [any]"
    ),
    "relation: \t[born]\n---Negative output rules---\n>(object,v0) & died(subject,v0)\t \t0.1": (
        "born(a, b) & died(a, c) & b > c => not born(a, b) [any]"
    ),
    "b(subject,v0) & !=(v0,object) => not d(subject,object)": (
        "b(a, c) & d(a, b) & not b(a, b) => not d(a, b) [any]"
    ),
    "?a!=?b ?a  p  ?c  ?b  p  ?c   => ?a  q  ?b": "p(a, c) & p(b, c) & a != b => q(a, b) [any]",
    "p(?a,?c) ?a!=?b p(?b,?c)  => q(?a,?b)": "p(a, c) & p(b, c) & a != b => q(a, b) [any]",
    "p(X, Y) :- q(Y, X), not type(X, film).": 'q(b, a) & not type(a, "film") => p(a, b)',
    'q(subject, "x") => p(subject, "y") [any]': 'q(a, "x") => p(a, "y") [any]',
}


@pytest.mark.parametrize("line", LINES)
def test_each_tools_text_is_read_among_log_lines(tmp_path, line):
    (path := tmp_path / "rules.txt").write_text(
        f"Loading files... \r\n\r\n{line}\r\n1 rules mined.\r\n"
    )
    assert read_rules(path, "type") == ({parse_rule(LINES[line]): 3 + line.count("\n")}, [])


def test_what_cannot_be_represented_is_listed(project, tmp_path, town):
    lines = [
        "5\t1\t0.2\tp(X,Q1) <= ",
        town.RULE,
        "p(V0, V1) :- q(V0, V1), Q5(V0)",
        "?a  p  ?b  = ?a  q",
    ]
    (path := tmp_path / "rules.txt").write_text("\n".join(lines))
    rules, skipped = project.import_rules(path)
    assert [(s.line, s.reason[:14]) for s in skipped] == [
        (1, "it has no body"),
        (3, "Q5(V0) is a ty"),
        (4, "the rule does "),
    ]
    assert rules.select("rule", "body_size").rows() == [
        (town.RULE, len(project.instances(town.RULE)))
    ]
    assert project.rules().equals(rules)


@pytest.mark.parametrize("bindings", ["distinct", "any"])
@pytest.mark.parametrize("format", ["txt", "json", "amie", "anyburl"])
def test_every_rule_comes_back_or_is_listed(project, tmp_path, town, format, bindings):
    project.add_rule(town.RULE.replace(" =>", ' & not worksAt(a, "firm1-1") =>'))
    project.add_rule('livesIn(a, "city1") => worksAt(a, "a firm") [new]')
    project.mine(constants=True, negative=True, bindings=bindings, min_support=6)
    if bindings == "any":
        project.add_rule(town.RULE)
    skipped = project.export_rules(tmp_path / "rules", format)
    other = kgvet.Project.create(tmp_path / "other", town.shown)
    back = other.import_rules(tmp_path / "rules", new_terms=True)
    expected = project.rules().filter(~project.rules()["rule"].is_in([s.text for s in skipped]))
    assert back.skipped == []
    assert back.rules[:, :8].sort("id").equals(expected[:, :8].sort("id"))
    assert bool(skipped) == (format in ("amie", "anyburl"))
    assert len(expected) > 50 or (format, bindings) == ("anyburl", "any")


def test_the_sparql_gives_each_rules_instances_in_oxigraph(tmp_path, town):
    ages = [
        (f"{side}{i}", "age", f'"{20 + (7 * i + ord(side)) % 9}"^^<{XSD}integer>')
        for i in range(20)
        for side in "xy"
    ]
    project = kgvet.Project.create(tmp_path / "project", town.shown, ages)
    project.mine()
    for text in (
        town.RULE.replace(" =>", ' & not worksAt(a, "firm1-1") =>'),
        "age(a, c) & age(b, d) & c > d & d >= 22 => not spouse(a, b)",
        'spouse(a, c) & spouse(c, b) => same(b, "x y") [any] [new]',
    ):
        project.add_rule(text)
    assert project.export_rules(tmp_path / "rules.rq", base="urn:kgvet:") == []
    (store := ox.Store()).load(project.rendered("nt", graph=True)[0], ox.RdfFormat.N_TRIPLES)
    found = defaultdict(set)
    for row in store.query((tmp_path / "rules.rq").read_text()):
        terms = (str(row[place]).replace("%20", " ") for place in ("subject", "relation", "object"))
        found[row["rule"].value].add(tuple(re.sub("^<urn:kgvet:(.*)>$", r"\1", t) for t in terms))
    assert found == {id: set(project.instances(id)[:, :3].rows()) for id in project.rules()["id"]}


def test_the_reference_files_are_read_whole(shared):
    expected = {  # Their rules, and those that cannot be represented.
        "amie-1.txt": (11, 0),
        "anyburl.txt": (16, 2),
        "rudik.txt": (6, 0),
        "rudik-results.txt": (5, 1),
        "rules-miner.txt": (15, 0),
    }
    for path in (shared / "reference/rule-files").iterdir():
        rules, skipped = read_rules(path, "type")
        assert (len(rules), len(skipped)) == expected.get(
            path.name, (path.read_text().count("=>"), 0)
        )


@pytest.mark.parametrize("name", ["amie-3.5.txt", "amie-3.5-constants.tsv"])
def test_amies_rules_get_amies_counts(shared, tmp_path, name):
    path = shared / "reference/rule-files" / name
    rules = (
        kgvet.Project.create(tmp_path, shared / "data/yago2-sample/facts.tsv.gz")
        .import_rules(path)
        .rules
    )
    theirs = [
        tuple(map(int, line.split("\t")[4:6]))
        for line in path.read_text().splitlines()
        if "=>" in line
    ]
    assert sorted(rules.select("support", "body_size").rows()) == sorted(theirs)


PIECES = [
    *'()<>,&?"\t%\\[{. X',
    "=>",
    "<=",
    ":-",
    "not ",
    "?a",
    "V0",
    "subject",
    "me_myself_i",
    "  ",
    "\n",
]


@settings(max_examples=400)
@given(
    st.sampled_from(list(LINES)),
    st.lists(st.tuples(st.integers(0, 70), st.integers(0, 6), st.sampled_from(PIECES)), max_size=4),
)
def test_a_mangled_file_gives_rules_that_print_and_parse_or_a_user_error(tmp_path, line, edits):
    for at, removed, piece in edits:
        line = line[:at] + piece + line[at + removed :]
    (path := tmp_path / "rules.txt").write_text(line)
    rules = []
    with contextlib.suppress(kgvet.KgvetError):
        rules, _ = read_rules(path, "type")
    assert [parse_rule(str(rule)) for rule in rules] == list(rules)


@pytest.mark.parametrize(
    "text",
    [
        "[{" + '"a":[{' * 100_000,
        "(" * 100_000 + "=>",
        "?a " * 30_000 + "=> ?a p ?b",
        "p(X,Y) <= " + "q(X,Y), " * 9000,
    ],
    ids=range(4),
)
def test_a_huge_or_deep_rule_is_refused(tmp_path, text):
    (path := tmp_path / "rules.txt").write_text(text)
    with pytest.raises(kgvet.KgvetError):
        read_rules(path, None)


@pytest.mark.parametrize("operator", ["<", "<=", ">", "=", "!="])
def test_the_sparql_compares_dates_of_any_type_as_grounding_does(tmp_path, operator):
    dates = {"gYear": "{}", "date": "{}-01-01", "dateTime": "{}-01-01T00:00:00Z"}
    facts = [
        (f"{kind}{year}", "born", f'"{text.format(year)}"^^<{XSD}{kind}>')
        for kind, text in dates.items()
        for year in (1949, 1950, 1951)
    ]
    project = kgvet.Project.create(tmp_path / "project", facts)
    rule = project.add_rule(f'born(a, c) & c {operator} "1950-01-01" => born(a, a)')
    project.export_rules(tmp_path / "rules.rq", base="x:")
    (store := ox.Store()).load(project.render("nt", graph=True).data, ox.RdfFormat.N_TRIPLES)
    found = [row["subject"].value[2:] for row in store.query((tmp_path / "rules.rq").read_text())]
    assert sorted(found) == sorted(project.instances(rule)["subject"])
    assert len(found) == 3 * len(operator)


@pytest.mark.parametrize("spell", ["{}", "<{}>"])
def test_amie_gets_each_relation_as_the_table_spelt_it(tmp_path, spell):
    (tmp_path / "g.tsv").write_text("\t".join(map(spell.format, "xpy")) + "\n")
    project = kgvet.Project.create(tmp_path / "project", tmp_path / "g.tsv")
    project.add_rule("p(b, a) => p(a, b) [any]")
    project.export_rules(tmp_path / "rules", "amie")
    assert f"=> ?a  {spell.format('p')}  ?b" in (tmp_path / "rules").read_text()
