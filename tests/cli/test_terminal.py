"""The review in a pseudo-terminal, read through a terminal emulator."""

import os
import re
import signal
import sys
import time

import pexpect
import pyte
import pytest


class Terminal:
    def __init__(self, *arguments):
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)
        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "kgvet", *map(str, arguments)],
            dimensions=(24, 80),
            # A test run that was started in the background ignores Ctrl-C, and so would its child.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            env=environment | {"TERM": "xterm-256color"},
        )

    def press(self, keys, then):
        """Types, waits until the screen matches a pattern and is still, and returns its text."""
        self.child.send(keys)
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                self.stream.feed(self.child.read_nonblocking(65536, timeout=0.1))
            except (pexpect.TIMEOUT, pexpect.EOF) as pause:
                if re.search(then, text := "\n".join(self.screen.display)):
                    return text
                if isinstance(pause, pexpect.EOF):
                    break
        pytest.fail(f"no {then!r} on the screen:\n" + "\n".join(self.screen.display))

    def status(self):
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


def panel(screen):
    return [line for line in screen.splitlines() if line.startswith(("│", "Confidence"))]


def test_answer_undo_quit_and_return(project, town):
    project.load(names={"livesIn": "lives in"})
    terminal = Terminal("review", town.RULE, "-p", project.path)
    first = terminal.press("", r"\b0 answered")
    assert all(word in first for word in ("–lives in→", "because", "graph says", "95% interval"))
    second = terminal.press("y", r"\b1 answered")
    assert panel(second)[-1] != panel(first)[-1]
    terminal.press("x\x1b[A\x1bOSN", r"\b2 answered")  # Only the N means something.
    assert panel(terminal.press("u", "Undone")) == panel(second)
    last = terminal.press("s", r"\b2 answered")
    terminal.press("q", "Every answer is saved")
    assert terminal.status() == 0
    assert project.verdicts()["verdict"].to_list() == [True, None]

    again = Terminal("review", "--pick", "-p", project.path)
    again.press("", "Press Enter to go on with")
    assert panel(again.press("\r", "2 answered")) == panel(last)
    again.press("n", "3 answered")
    again.press("\x03", "Every answer is saved")
    assert (again.status(), len(project.verdicts())) == (0, 3)


def test_the_picker_takes_a_number_and_the_budget_ends_the_interview(project):
    project.mine()
    second = project.listing()["rule"][1]
    terminal = Terminal("review", "--pick", "-p", project.path, "--budget", 2)
    terminal.press("", "Press Enter to take")
    terminal.press("999\r", "there is no rule 999")
    terminal.press("2\r", "2 to go")
    terminal.press("yy", "Every answer is saved")
    assert (terminal.status(), str(project.last_reviewed())) == (0, second)


def test_with_no_rule_all_are_reviewed_and_listed(project):
    project.mine()
    terminal = Terminal("review", "-p", project.path)
    assert "Rule  if" in terminal.press("", r"\d+ good, \d+ bad, \d+ open")
    terminal.press("n", r"\b1 answered")
    terminal.press("q", "Every answer is saved")
    assert (terminal.status(), len(project.verdicts())) == (0, 1)


def test_the_demo_says_what_was_done_to_its_graph(tmp_path):
    terminal = Terminal("demo", "-p", tmp_path)
    assert "errors planted" in terminal.press("", "Is this true")
    terminal.press("q", "Next: `kgvet export -p")
    assert terminal.status() == 0


def test_a_curation_takes_a_note_and_the_right_value(project):
    terminal = Terminal("curate", "-p", project.path, "--budget", 20)
    assert "Patch  0 changes; about" in terminal.press("", "0 answered of 20")
    terminal.press("cAsked Ann https://example.org/A\r", "With your answer: Asked Ann")
    terminal.press("vAtlantis\r", "Not saved: the graph has no entity Atlantis")
    terminal.press("Nyny\r", "no entity Nyny")  # A retry's letters are not answers.
    assert project.verdicts().is_empty()
    terminal.press("x77\x7f\r", "1 answered of 20")
    terminal.press("q", "Every answer is saved")
    assert terminal.status() == 0
    added = project.patch().filter(action="add")["object", "note", "source"]
    assert added.rows() == [("x7", "Asked Ann", "https://example.org/A")]


def test_a_graph_of_phrases_goes_on_to_an_audit_that_shows_each_sentence(tmp_path):
    rows = (f"a{at},is like {at} of,b{at},So [bold]it was told.\n" for at in range(60))
    (file := tmp_path / "g.csv").write_text("subject,relation,object,sentence\n" + "".join(rows))
    terminal = Terminal("run", file, "-p", tmp_path / "project")
    assert re.search(r"sentence +So \[bold\]it was told", terminal.press("", r"\b0 answered"))
    terminal.press("q", "Audit of the graph")
    assert terminal.status() == 0
