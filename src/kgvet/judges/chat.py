"""A language model as a judge, on any server with OpenAI's chat interface."""

import os
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from itertools import batched
from typing import Any

import openai

from kgvet.errors import KgvetError
from kgvet.graph.fact import Triple
from kgvet.graph.names import Names
from kgvet.judges import prompts
from kgvet.judges.judge import Judge, Keep
from kgvet.network import is_on_this_machine
from kgvet.settings import ChatSettings
from kgvet.validation.review import Question

KEY = "KGVET_JUDGE_KEY"
_RETRIES, _MOST_IN_VAIN, _SAMPLE = 5, 20, 200
_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
_NOT_UNDERSTOOD = openai.BadRequestError, openai.UnprocessableEntityError

_Opinions = list[tuple[Triple, float | None]]


class ChatJudge(Judge):
    """`url` is such as http://localhost:11434/v1. Any key comes from $KGVET_JUDGE_KEY.

    The `settings` are those of `ChatSettings`. Nothing is sent until it is consulted.
    """

    def __init__(self, url: str, model: str, **settings: object) -> None:
        self.url, self.model, self._settings = _checked(url), model, ChatSettings.of(settings)
        self._key = os.environ.get(KEY, "").strip()
        if not re.fullmatch("[!-~]*", self._key):
            raise KgvetError(f"{KEY} has a space, a line break or a sign that no key has.")
        self._is_plain = False
        """Whether the server has refused a request that prescribes the reply's form."""
        self._has_replied, self._last_failure = False, ""
        self._lock, self._next_request = threading.Lock(), 0.0

    def tokens(self, facts: int, such_as: Sequence[Question], names: Names) -> int:
        """About how many it takes, without any that the model spends on reasoning."""
        return round(facts * prompts.tokens_a_fact(such_as[:_SAMPLE], names, self._settings))

    def ask(self, questions: Sequence[Question], names: Names, keep: Keep) -> None:
        """Facts with no usable reply count as asked only if the model still gives usable ones."""
        stop, unanswered = threading.Event(), _Opinions()

        def take(done: Future[None]) -> None:
            unanswered.extend(found := waiting.pop(done))
            if any(said is not None for _, said in found):
                self._has_replied = True
                keep(unanswered)
                unanswered.clear()

        with self._client() as client, ThreadPoolExecutor(self._settings.concurrency) as pool:
            waiting: dict[Future[None], _Opinions] = {}
            try:
                for batch in batched(questions, self._settings.batch, strict=False):
                    into = _Opinions()
                    waiting[pool.submit(self._ask, client, batch, names, stop, into)] = into
                for done in as_completed(waiting):
                    take(done)
                    done.result()
                    if len(unanswered) >= _MOST_IN_VAIN:
                        break
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
                for each in list(waiting):
                    take(each)
        if len(unanswered) >= (_MOST_IN_VAIN if self._has_replied else 1):
            raise KgvetError(
                f"{self.model} gave no usable reply on many facts in a row. They stay unasked.\n"
                f"The last was: {self._last_failure!r}\n"
                "Try a larger model, a smaller --batch, or for one that reasons, more --max-tokens."
            )
        keep(unanswered)

    def _ask(
        self,
        client: openai.OpenAI,
        batch: Sequence[Question],
        names: Names,
        stop: threading.Event,
        into: _Opinions,
    ) -> None:
        """After a reply that is cut off or is nonsense, each fact is asked once more, alone."""
        if not self._await_turn(stop):
            return
        if (
            said := prompts.probabilities(reply := self._reply(client, batch, names), len(batch))
        ) is None:
            self._last_failure = self._masked(reply)[:200]
        if said is None and len(batch) > 1:
            for question in batch:
                self._ask(client, [question], names, stop, into)
        else:
            into += zip((each.fact for each in batch), said or [None], strict=True)

    def _await_turn(self, stop: threading.Event) -> bool:
        with self._lock:
            turn = max(self._next_request, now := time.monotonic())
            self._next_request = turn + 60 / (self._settings.requests_per_minute or float("inf"))
        return not stop.wait(turn - now)

    def _reply(self, client: openai.OpenAI, batch: Sequence[Question], names: Names) -> str:
        """Empty if it is cut off, or is not a chat's reply."""
        request: dict[str, Any] = {
            "model": self.model,
            "max_completion_tokens": self._settings.max_tokens,
        }
        request["messages"] = prompts.messages(batch, names, self._settings.advice)
        if not (is_plain := self._is_plain):
            schema = {
                "name": "opinions",
                "strict": True,
                "schema": prompts.reply_schema(len(batch)),
            }
            request |= {
                "temperature": 0,
                "response_format": {"type": "json_schema", "json_schema": schema},
            }
        try:
            choice = client.chat.completions.create(**request).choices[0]
            return "" if choice.finish_reason == "length" else str(choice.message.content or "")
        except AttributeError, LookupError, TypeError, ValueError:
            return ""
        except openai.APIError as error:
            if isinstance(error, _NOT_UNDERSTOOD) and self._has_replied:
                return ""  # Such as a filter's refusal of one fact.
            if is_plain or not isinstance(error, _NOT_UNDERSTOOD):
                raise self._refusal(error) from None
        self._is_plain = True
        return self._reply(client, batch, names)

    def _refusal(self, error: openai.APIError) -> KgvetError:
        if isinstance(error, openai.APIStatusError):
            text = " ".join(error.response.text.split())
            text = "" if text.startswith("<") else self._masked(text)[:300]
            if error.status_code in (401, 403):  # The text may quote part of the key.
                text = f"Set {KEY} to a key that it takes"
            cause = f"{self.url} answered {error.status_code}. {text}".rstrip(". ")
        elif isinstance(error, openai.APITimeoutError):
            cause = f"{self.url} did not reply within --timeout {self._settings.timeout:g} s"
        else:
            cause = f"cannot reach {self.url}"
        return KgvetError(f"{cause}.\nAny opinions so far are kept. Consult it again to go on.")

    def _masked(self, text: str) -> str:
        return text.replace(self._key, "…") if self._key else text

    def _client(self) -> openai.OpenAI:
        """It waits and retries as the server asks. It follows no redirect, and sends none of the
        keys and ids that the environment may hold for OpenAI itself."""

        def tidy(request: Any) -> None:
            for name in [name for name in request.headers if name not in _HEADERS]:
                del request.headers[name]
            if self._key:
                request.headers["Authorization"] = f"Bearer {self._key}"

        return openai.OpenAI(
            base_url=self.url,
            api_key="unused",
            timeout=self._settings.timeout,
            max_retries=_RETRIES,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not is_on_this_machine(self.url),
                event_hooks={"request": [tidy]},
            ),
        )


def _checked(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s#]*", url):
        raise KgvetError("a server's address is such as http://localhost:11434/v1.")
    if "@" in url or "?" in url:
        raise KgvetError(f"keep credentials out of the URL. Set {KEY}.")
    url = url.rstrip("/").removesuffix("/chat/completions")
    return url if url.count("/") > 2 else f"{url}/v1"
