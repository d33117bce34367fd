"""Sentences that the command line and the app share."""

from typing import Any

Details = dict[str, Any]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def graph_in_words(details: Details) -> str:
    """What a load took in, and what it left out."""
    words = (
        f"{counted(details['facts'], 'fact')}, {counted(details['entities'], 'entity', 'entities')}"
        f" and {counted(details['relations'], 'relation')}"
    )
    if details["duplicates"]:
        words += f"; {counted(details['duplicates'], 'duplicate')} dropped"
    if details.get("texts"):
        words += f"; {counted(details['texts'], 'text')} taken as names and descriptions"
    if details["named_graphs"]:
        words += f"; {counted(details['named_graphs'], 'named graph')}"
    if details.get("negated"):
        words += f"; {counted(details['negated'], 'negated fact')} kept as false"
    if details.get("invalid_iris"):
        words += f"; {counted(details['invalid_iris'], 'invalid IRI')} kept"
    for kind, count in details.get("left_out", {}).items():
        noun, _, rest = kind.partition(" ")
        words += f"; {counted(count, noun)} {rest}".rstrip() + " skipped"
    if details["skipped"]:
        words += f"; {counted(details['skipped'], 'bad line')} skipped"
        words += f" (the first: {details['first_skipped'][0]})"
    return words


def reading_remarks(details: Details) -> list[str]:
    """What a user should know of how the graph's sources were read."""
    lines = list(details["remarks"])
    columns = details["name_columns"]
    if columns and not any(columns.values()) and not {"name", "label"} & columns.keys():
        lines.append(
            f"Names are from the column {', '.join(columns)}; --name-column takes another."
        )
    if unused := details["unused"]:
        more = f" and {len(unused) - 12:,} more" * (len(unused) > 12)
        lines.append(f"Columns not used for facts: {', '.join(unused[:12])}{more}.")
    if evidence := details["evidence"]:
        lines.append(f"The model weighs each fact's {' and '.join(evidence)}.")
    return lines
