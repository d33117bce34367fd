import random

import pytest

import kgvet

RULE = "follows(a, c) & writer(c, b) => writer(a, b)"


def sequels(path, marked_are_right, kept, marks=True):
    """Two in five works are marked, and the rule is right for just the marked or the unmarked."""
    rng, shown, true = random.Random(0), [], set()
    for i in range(300):
        work, first, writer, marked = f"w{i}", f"f{i}", f"p{i % 60}", rng.random() < 0.4
        shown += [(work, "follows", first), (first, "writer", writer)]
        shown += [
            (work, "language", f"l{rng.randrange(5)}"),
            (first, "type", f"t{rng.randrange(9)}"),
        ]
        shown += [(work, "type", "series" if marked else f"t{rng.randrange(9)}")] * marks
        if marked == marked_are_right:
            true.add((work, "writer", writer))
            shown += [(work, "writer", writer)] * (rng.random() < kept)
    project = kgvet.Project.create(path, shown)
    review = project.review(RULE, strategy="random")
    for _ in range(40):
        review.answer(question := review.ask(), question.fact in true)
    return project, true


@pytest.mark.parametrize("kept", [0, 0.5], ids=["from verdicts alone", "with known facts"])
@pytest.mark.parametrize("sign", ["not ", ""], ids=["exception", "condition"])
def test_the_planted_atom_is_learned_and_stored(tmp_path, sign, kept):
    project, true = sequels(tmp_path, not sign, kept)
    found = project.refine(RULE)
    assert found.rule == project.rule(f'{sign}type(a, "series") & {RULE}')
    assert set(found.kept[:, :3].rows()) == true
    assert len(found.kept) + len(found.dropped) == 300
    assert found.gain == pytest.approx(1 - len(true) / 300, abs=0.15)

    project.mine()
    project.load(project.facts()[1:])
    assert project.rules().filter(id=found.rule.id)["improves"].item() == RULE


@pytest.mark.parametrize("kept", [0, 0.5])
def test_noise_gives_no_refinement(tmp_path, kept):
    project, _ = sequels(tmp_path, False, kept, marks=False)
    assert project.refine(RULE) is None
    assert project.rules().is_empty()
