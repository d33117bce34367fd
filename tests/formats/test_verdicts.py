from datetime import UTC, datetime

import pytest

import kgvet


@pytest.fixture
def other(tmp_path):
    return kgvet.Project.create(tmp_path / "other", [("a", "r", "b")])


def imported(project, tmp_path, text):
    (tmp_path / "verdicts.csv").write_text(text)
    return project.import_verdicts(tmp_path / "verdicts.csv")


@pytest.mark.parametrize("format", ["tsv", "csv", "parquet"])
def test_verdicts_travel_whole_and_only_once(project, other, tmp_path, format):
    for name, verdict in (("=ann", True), ("Bo, Jr.", False), ("cy", None)):
        project.import_verdicts([("=1+1", "r", '"x"@en', verdict)], reviewer=name)
    project.export_verdicts(path := tmp_path / f"verdicts.{format}")
    assert (other.import_verdicts(path), other.import_verdicts(path)) == (3, 0)
    assert other.verdicts().equals(project.verdicts())


def test_an_older_verdict_does_not_replace_a_newer_one(other, tmp_path):
    table = "subject,relation,object,verdict,reviewer,time\na,r,b,{},ann,{}\n"
    for verdict, day, news in (
        ("yes", "2020-01-05", 1),
        ("no", "2020-01-04", 0),
        ("no", "2020-01-06", 1),
    ):
        assert imported(other, tmp_path, table.format(verdict, day)) == news
    assert other.verdicts()["verdict"].to_list() == [False]


@pytest.mark.parametrize(
    "dates",
    [
        ("2020-03-04", "2020-03-25"),
        ("4.3.2020", "25.3.2020"),
        ("3/4/2020", "3/25/2020"),
        ("4 March 2020", "Mar 25 2020 1:00 +01:00"),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(other, tmp_path, dates):
    text = "Checked in March\n\nDate;Who;Verdict;Subject;Relation;Object;Note\n"
    text += "{};ann;TRUE;a;r;b;fine\n;;;a;r;skipped;\n{};;No;a;r;c;\n".format(*dates)
    assert imported(other, tmp_path, text) == 2
    assert other.verdicts().rows() == [
        ("a", "r", "b", True, "ann", datetime(2020, 3, 4, tzinfo=UTC)),
        ("a", "r", "c", False, "tester", datetime(2020, 3, 25, tzinfo=UTC)),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,r,c,perhaps,", "line 3: 'perhaps' is no verdict"),
        ("a,r,b,no,", "line 3: an earlier line"),
        ("a,r,c,no,3/4/2020", "cannot tell the day from the month"),
        *(
            (f"a,r,c,no,{t}", "is no time")
            for t in ("5", "2020-01-01 9:00 PST", "2020-01-01T0:00+99:00")
        ),
        ("a,r,c,no,soon", "'soon' is no time"),
    ],
)
def test_a_bad_table_adds_nothing(other, tmp_path, row, message):
    with pytest.raises(kgvet.KgvetError, match=message):
        imported(other, tmp_path, f"subject,relation,object,verdict,time\na,r,b,yes,\n{row}\n")
    assert other.verdicts().is_empty()


def test_an_older_export_does_not_bring_back_what_was_undone(other, tmp_path):
    review = other.review(facts=[("b", "r", "a")])
    review.answer(review.ask(), True)
    other.export_verdicts(tmp_path / "old.csv")
    review.undo()
    assert other.import_verdicts(tmp_path / "old.csv") == 0
    assert other.verdicts().is_empty()


def test_a_correction_that_has_only_the_day_counts_on_that_day(other, tmp_path):
    table = "subject,relation,object,verdict,time\na,r,b,{},2020-01-05{}\n"
    imported(other, tmp_path, table.format("yes", " 15:00"))
    assert imported(other, tmp_path, table.format("no", "")) == 1
    assert imported(other, tmp_path, table.format("yes", " 15:00")) == 0
    assert other.verdicts()["verdict"].to_list() == [False]
