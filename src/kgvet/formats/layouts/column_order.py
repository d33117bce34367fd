"""The order of three columns that no header names. Relations are few, and are seldom subjects."""

from collections.abc import Sequence

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.notes import SourceNotes

FRACTION = r"^[+-]?[0-9]*[.,][0-9]+(?:[eE][+-]?[0-9]+)?$"
_WHOLE, _YES_OR_NO = "^[0-9]+$", "(?i)^(?:yes|no|true|false|y|n)$"
_FEWEST_TO_TELL, _FAR_MORE = 10, 5
_SELDOM, _OFTEN, _MOSTLY = 0.1, 0.2, 0.5


def in_order(sample: pl.DataFrame, columns: Sequence[int], notes: SourceNotes) -> list[int]:
    """The columns of subject, relation and object. It refuses an order that it cannot tell."""
    first, middle, last = (
        sample.to_series(at).drop_nulls().cast(pl.String).unique() for at in columns
    )
    are_weighted = are_fractions(last) and len(middle) > 2 and _share(middle, first) >= _MOSTLY
    if are_weighted or are_fractions(middle):
        raise KgvetError(
            "this looks like pairs with a number each, and no column holds relations.\n"
            "Name their relation with --relation, or choose the columns with --columns."
        )
    tells = len(middle) >= _FEWEST_TO_TELL and 2 * last.str.contains(_YES_OR_NO).sum() < len(last)
    earlier = pl.Series(sorted(notes.turned_relations), dtype=pl.String)
    is_as_before = _share(last, earlier) > max(_MOSTLY, _share(middle, earlier))
    if is_as_before or (tells and _is_head_tail_relation(first, middle, last)):
        notes.turned_relations.update(last)
        notes.remark(f"{notes.name or 'The table'} is read in the order head, tail, relation.")
        return [columns[0], columns[2], columns[1]]
    if tells and _are_far_fewer(last, first, middle) and _share(last, first) < _MOSTLY:
        raise _no_relations(len(middle), columns, (0, 2, 1), "head, tail, relation")
    if tells and _are_far_fewer(first, middle, last) and _share(middle, last) >= _OFTEN:
        raise _no_relations(len(middle), columns, (1, 0, 2), "relation, head, tail")
    return list(columns)


def are_fractions(terms: pl.Series) -> bool:
    fractions = terms.str.contains(FRACTION)
    return fractions.any() and (fractions | terms.str.contains(_WHOLE)).all()


def _is_head_tail_relation(first: pl.Series, middle: pl.Series, last: pl.Series) -> bool:
    as_subjects = _share(middle, first)
    if all(terms.str.contains(_WHOLE).all() for terms in (first, middle, last)):
        # A relation's number is some entity's too, so only the counts tell.
        return _are_far_fewer(last, first, middle) and as_subjects >= _OFTEN
    least = _OFTEN if _are_far_fewer(last, middle) else _MOSTLY
    return len(last) < len(middle) and as_subjects >= least and _share(last, first) < _SELDOM


def _share(terms: pl.Series, among: pl.Series) -> float:
    return int(terms.is_in(among.implode()).sum()) / max(len(terms), 1)


def _are_far_fewer(terms: pl.Series, *others: pl.Series) -> bool:
    return _FAR_MORE * len(terms) <= min(map(len, others))


def _no_relations(
    count: int, columns: Sequence[int], order: Sequence[int], words: str
) -> KgvetError:
    turned, usual = (",".join(str(columns[at] + 1) for at in each) for each in (order, range(3)))
    return KgvetError(
        f"column {columns[1] + 1} has {count:,} different terms, and does not look like relations."
        f"\nIf the column order is {words}, give --columns {turned}. If each row describes a node, "
        f"give --layout nodes. --columns {usual} reads it as it is."
    )
