"""The one error that users see."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches


class KgvetError(Exception):
    """Something that the user can put right. The message names the cause and a remedy."""


class NothingToReviewError(KgvetError):
    """No rule of a review has an instance."""


class BaseNeededError(KgvetError):
    """RDF needs an IRI where the graph has a plain id."""

    def __init__(self, term: str) -> None:
        super().__init__(
            f"RDF needs an IRI for the plain id {term}.\n"
            "Say what your store puts in front of such ids, as in --base http://example.org/ or "
            "--base wikidata. The project remembers it."
        )
        self.term = term


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts a place, such as a file's name, in front of the message of any error."""
    try:
        yield
    except KgvetError as error:
        error.args = (f"{place}: {error}",) if place else error.args
        raise


def suggestion(word: str, spellings: Mapping[str, str]) -> str:
    """' Did you mean X?' for the key nearest to `word`, where X is its value; or nothing."""
    folded = {spelling.casefold(): meant for spelling, meant in spellings.items()}
    nearest = get_close_matches(word.casefold(), folded, n=1, cutoff=0.5)
    return f" Did you mean {folded[nearest[0]]}?" if nearest else ""


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise KgvetError(f"unknown {what} {value!r}. Choose from: {', '.join(choices)}.")
