import gzip

import polars as pl
import pytest

from kgvet import KgvetError
from kgvet.formats.notes import SourceNotes
from kgvet.formats.sources import fact_blocks, read_facts, read_texts
from kgvet.formats.verdicts import read_answers
from kgvet.settings import ReadSettings

FACTS = [
    ("007", "worksFor", "Apple Inc."),
    ("NA", "livesIn", "São Paulo"),
    ("null", "knows", "007"),
]


def lines(template):
    return "".join(template.format(*fact) + "\n" for fact in FACTS)


@pytest.fixture
def write(tmp_path, any_blocks):
    def write(text, name="graph.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


SAVED_FORMS = {
    "tabs": lines("{}\t{}\t{}"),
    "commas": lines("{},{},{}"),
    "semicolons and a header": "Subject;Predicate;Object\n" + lines("{};{};{}"),
    "bars and spaces": lines(" {} | {} | {} "),
    "BOM and CRLF": "\ufeffhead,relation,tail\r\n" + lines("{},{},{}\r"),
    "old Mac line ends": lines("{},{},{}").replace("\n", "\r"),
    "all quoted": '"s","p","o"\n' + lines('"{}","{}","{}"'),
    "quoted with tabs": lines('"{}"\t"{}"\t"{}"'),
    "title above a header": "My graph\nExported,today\n\nsubject,relation,object\n"
    + lines("{},{},{}"),
    "title and no header": "My graph\n" + lines("{}\t{}\t{}"),
    "empty rows": ",,\n" + lines("{},{},{}\n \n,,"),
    "other order and more columns": "id,OBJECT,subject,note,Relation\n" + lines("1,{2},{0},,{1}"),
    "own words for the ends": "person,relation,thing\n" + lines("{},{},{}"),
    "KGTK": "id\tnode1\tlabel\tnode2\n" + lines("e\t{}\t{}\t{}"),
    "trailing separator": lines("{},{},{},"),
    "empty first column": lines(",{},{},{}"),
    "AMIE": lines("<{}>\t<{}>\t<{}>."),
    "final dots": lines("{}\t{}\t{}."),
    "comments": "# made by hand, today\n" + lines("{}\t{}\t{}\n# so far"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_as_people_save_it_gives_the_same_facts(write, form):
    assert read_facts([write(SAVED_FORMS[form])]).rows() == FACTS


def test_files_frames_and_triples_mix(write):
    frame = pl.DataFrame({"o": [3], "s": [1], "p": ["r"]})
    zipped = write(gzip.compress(SAVED_FORMS["tabs"].encode()), "graph.TSV.GZ")
    table = read_facts([str(zipped), frame, iter([(4, "r", "x")]), frame.to_dicts()])
    assert table.rows() == [*FACTS, ("1", "r", "3"), ("4", "r", "x"), ("1", "r", "3")]


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ('a,r,"Paris, ""TX"""\nb,r,"two\nlines"\n', ['Paris, "TX"', "two\nlines"]),
        (
            'a\tr\t"1"^^<x:int>\nb\tr\t"chat"@fr .\nc\tr\t"Bob"\n',
            ['"1"^^<x:int>', '"chat"@fr', '"Bob"'],
        ),
        ('a\tr\t"open\nb\tr\tx\nc\tr\t12"\n', ['"open', "x", '12"']),
        ("a\tr\tApple Inc.\nb\tr\tAcme Ltd.\n", ["Apple Inc.", "Acme Ltd."]),
        ("s\tp\to\nx\tp\ty\n", ["o", "y"]),
        ("Doe, Jo\tr\tRoe, Al\n" * 3, ["Roe, Al"] * 3),
        ("Doe, Jo;r;Roe, Al\n" * 3, ["Roe, Al"] * 3),
        ("al,property,house\nbo,property,flat\n", ["house", "flat"]),
        ("al,knows,bo\nhead,type,object\nbo,knows,cy\n", ["bo", "object", "cy"]),
        ("# by Ann, March 3, 2026\na,r,x\n# of legs,r,y\n", ["x", "y"]),
        ("#1\tr\tx\n#2\tr\ty\n", ["x", "y"]),
    ],
)
def test_what_belongs_to_a_fact_stays(write, text, objects):
    assert read_facts([write(text)])["object"].to_list() == objects


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("subject,relation,object\n", "no rows below"),
        ("a\tr\tb\n\nc\tr\n", r"line 3: expected 3 columns .* found 2"),
        ("c\tr\na\tr\tb\n", r"line 1: expected 3 columns .* found 2"),
        ("a,r,b\nc,r,\n", "line 2"),
        ("a,r,b\nc,r,d\ne,r,f,g,h\n", r"line 3: .* found 5.\nChoose three with --columns"),
        ('a,r,"x\ny"\nc,r\n', "line 3"),
        ('a,r,b\nc,r,"open\nd,r,e\n', "line 2: a quoted cell is malformed"),
        ("a,r,São\n".encode("cp1252"), "not UTF-8"),
        ("a,r,b\n".encode("utf-16-le"), "NUL byte"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(write, text, message):
    with pytest.raises(KgvetError, match=message):
        read_facts([write(text)], ReadSettings())


def test_missing_and_truncated_files_are_refused(write, tmp_path):
    cut = write(gzip.compress(SAVED_FORMS["tabs"].encode())[:-12], "cut.tsv.gz")
    for path, message in (
        (tmp_path / "no.tsv", "no file"),
        (tmp_path, "cannot read"),
        (cut, "cannot read"),
    ):
        with pytest.raises(KgvetError, match=message):
            read_facts([path])


def test_columns_can_be_chosen_and_bad_lines_skipped(write):
    path = write(lines("x,{2},{1},{0}") + "short\n")
    settings, notes = ReadSettings(columns=["4", "3", "2"], skip_bad_lines=True), SourceNotes()
    facts = [row[:3] for block in fact_blocks(path, settings, notes) for row in block.rows()]
    assert (facts, notes.skipped) == (FACTS, [4])
    named = write("who,what,whom,when\n" + lines("{},{},{},now"))
    assert read_facts([named], ReadSettings(columns=["who", "what", "whom"])).rows() == FACTS


def test_names_come_from_a_file_or_a_mapping(write):
    expected = [("Q1", 'Medal "X", first class')]
    assert (
        read_texts(write('Label\tID\n"Medal ""X"", first class"\t<Q1>\n\tQ2\n'), "name").rows()
        == expected
    )
    assert read_texts(dict(expected), "name").rows() == expected


def test_answers_are_read_in_any_spelling(write):
    path = write(
        "task;subject;relation;object;TRUE\n1;a;r;b;Yes\n1;a;r;c;0\n2;a;r;d;\n2;a;r;b;TRUE\n"
    )
    assert {answer.fact: answer.verdict for answer in read_answers(path).answers()} == {
        ("a", "r", "b"): True,
        ("a", "r", "c"): False,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,r,b,perhaps\n", "is no verdict"),
        ("a,r,b,1\na,r,b,0\n", "opposite"),
        ("a,r,b\n", "no verdicts"),
    ],
)
def test_unclear_answers_are_refused(write, text, message):
    with pytest.raises(KgvetError, match=message):
        read_answers(write(text))
