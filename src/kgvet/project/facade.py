"""Every call of the Python API. Each checks its settings, and hands on to one object."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from kgvet.arrays import spread
from kgvet.compute import FloatArray
from kgvet.embedding.evaluation import LinkPrediction
from kgvet.errors import KgvetError
from kgvet.extras import require_extra
from kgvet.formats.patches import Rendered
from kgvet.formats.rules_in import Skipped
from kgvet.formats.sources import Source, TextSource
from kgvet.formats.vectors import Matrix, Terms
from kgvet.formats.verdicts import VerdictTable, disagreements, read_verdicts, verdict_table
from kgvet.graph.fact import Triple
from kgvet.graph.names import Names
from kgvet.mining.why_none import lacks_patterns
from kgvet.project import loading
from kgvet.project.checks import Checks
from kgvet.project.consulting import Consulted, Consulting, JudgeLike, Outlook
from kgvet.project.curating import Budget, Curating
from kgvet.project.embeddings import Embeddings
from kgvet.project.exports import Exports
from kgvet.project.listing import Listing, Preview
from kgvet.project.mining import Mining, Scorers
from kgvet.project.models import Models
from kgvet.project.paths import PathLike, as_path
from kgvet.project.repairs import Repairs
from kgvet.project.reviews import Reviews
from kgvet.project.rules import ImportedRules, Rulebook, RuleLike
from kgvet.project.verdicts import Verdicts
from kgvet.repair.attempts import attempts_table
from kgvet.repair.curation import Curation
from kgvet.repair.explanation import Explanation, Reason
from kgvet.repair.notices import notices
from kgvet.repair.refinement import Refinement
from kgvet.repair.suspects import suspects
from kgvet.rules.rule import Rule
from kgvet.settings import (
    CertifySettings,
    ConsultSettings,
    CurateSettings,
    EmbeddingSettings,
    ExportSettings,
    FilterSettings,
    MiningSettings,
    ReviewSettings,
    Status,
)
from kgvet.store.contents import Contents
from kgvet.store.curations import Curations
from kgvet.store.folder import Folder
from kgvet.store.rules import IS_SUGGESTED, RuleStore
from kgvet.validation.certification import Certification
from kgvet.validation.review import Review
from kgvet.validation.validator import Estimate
from kgvet.validation.verdicts import default_reviewer

if TYPE_CHECKING:
    from kgvet.embedding.trainer import Training
    from kgvet.project.applying import Update


class Project:
    """A graph, what was learned from it, and the verdicts on its facts, kept in one folder.

    Further `settings` of a call are the fields of its class in `kgvet.settings`. A call that
    writes a file replaces only an unchanged export of this project, unless told to `overwrite`.
    """

    def __init__(self, folder: Folder) -> None:
        """Use `Project.create` or `Project.open`."""
        self._folder, self._contents = folder, (contents := Contents(folder))
        self._rules = rules = RuleStore(folder, contents)
        self._loader = loading.Loader(folder, contents, rules)
        self._embeddings = Embeddings(folder, contents)
        self._mining = Mining(folder, contents, rules)
        self._rulebook = Rulebook(contents, rules)
        self._verdicts = Verdicts(folder, contents, rules)
        self._models = models = Models(folder, contents, rules)
        self._reviews = Reviews(folder, contents, rules, self._rulebook, models)
        curations = Curations(folder.database)
        self._repairs = Repairs(folder, contents, rules, models, curations)
        self._curating = Curating(folder, contents, curations, self._repairs, models)
        self._listing = Listing(
            folder, contents, rules, self._rulebook, models, self._reviews, self._repairs
        )
        self._consulting = Consulting(folder, contents, models)
        self._checks = Checks(folder, contents, rules, self._loader)
        self._exports = Exports(folder, contents, rules, self._embeddings, self._repairs)

    # The graph

    @classmethod
    def create(
        cls,
        path: PathLike,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        type_relation: str | None = None,
        **settings: object,
    ) -> Self:
        """Start a project from files, a folder, an endpoint or frames. Never overwrites one."""
        inputs = loading.Inputs(sources, names, descriptions, type_relation, settings)
        return cls(loading.create(as_path(path), inputs))

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """The project in a folder. One of an earlier format is upgraded."""
        return cls(Folder.open(as_path(path)))

    @classmethod
    def inspect(
        cls,
        path: PathLike,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        replace: bool = False,
        **settings: object,
    ) -> loading.Inspection:
        """What `load` would store in the project at `path`, or `create` if there is none."""
        inputs = loading.Inputs(sources, names, descriptions, None, settings)
        if replace or not Folder.exists(as_path(path)):
            return loading.inspect_new(inputs)
        return cls.open(path)._loader.inspect(inputs)

    @property
    def path(self) -> Path:
        return self._folder.path

    def __repr__(self) -> str:
        return f"Project.open({str(self.path)!r})"

    def load(
        self,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        type_relation: str | None = None,
        replace: bool = False,
        **settings: object,
    ) -> None:
        """Take in the graph's next dump, read as the last one was; or only names.

        Rules, verdicts and certificates are kept. Another graph altogether is refused, unless it
        is to `replace` the project's: that starts afresh, and moves the old work to a subfolder.
        """
        inputs = loading.Inputs(sources, names, descriptions, type_relation, settings)
        self._loader.load(inputs, afresh=replace)

    def prepare(self, embed: bool | None = None, **settings: object) -> list[str]:
        """Embed and mine as last time, unless that is done for this dump. `embed` is remembered,
        and so are any mining `settings`.

        It gives the steps that it took, of "embed" and "mine".
        """
        if embed:
            require_extra("embed", "training an embedding")
        if embed is not None:
            self._folder.memory.remember(embed=embed)
        mines = self._mining.differs(settings) or self._mining.is_due()
        embeds = self._embeddings.train_due()
        if mines:
            self._mining.mine_as_before(given=settings)
        return ["embed"] * embeds + ["mine"] * mines

    def status(self) -> dict[str, Any]:
        """What the project holds, as `kgvet status --json` prints it."""
        return self._folder.status()

    def revision(self) -> object:
        """Changes whenever the graph, its names, its embeddings or its rules do."""
        return self._reviews.revision()

    def last_write(self) -> object:
        """Changes whenever anything in the project does, an answer too."""
        return self._folder.database.version()

    def names(self) -> Names:
        """Gives each term's `name(term)` and `description(term)`."""
        return self._contents.names()

    def facts(self, relation: str | None = None, *, most: int | None = None) -> pl.DataFrame:
        """All, or one relation's; and with `most`, only so many, evenly spread."""
        graph, lexicon = self._contents.graph(), self._contents.lexicon().of_facts()
        terms = [] if relation is None else [lexicon.term("relation", relation)]
        facts = graph.facts_of(graph.relations.numbers(terms)[0]) if terms else graph.facts
        return graph.decode(spread(facts, most))

    def relations(self) -> pl.DataFrame:
        """Each `relation` and its number of `facts`, the largest first."""
        graph = self._contents.graph()
        table = graph.relations.table.select(relation="term", facts=graph.relation_sizes)
        return table.sort("facts", descending=True, maintain_order=True)

    def find(self, text: str, kind: str = "object", relation: str | None = None) -> pl.DataFrame:
        """Each `term` whose name has the words of a text, and its `facts`; the best fit first.

        `kind` is "relation", "subject" or "object". With a `relation`, its own ends come first.
        """
        return self._rulebook.find(text, kind, relation)

    def is_mined(self) -> bool:
        """Whether the rules were mined on the present dump."""
        return not self._mining.is_due()

    def lacks_patterns(self) -> bool:
        """Whether nearly every edge has a relation of its own, so that only an audit can help."""
        return bool(lacks_patterns(self._contents.graph(), self._contents.type_relation()))

    # Embeddings

    def embed(self, model: str = "complex", seed: int = 0, **settings: object) -> Training:
        """Train an embedding, which then guides mining and reviews. Other models' are kept."""
        return self._embeddings.train(
            EmbeddingSettings.of({"model": model, "seed": seed}, settings)
        )

    def ensure_embedding(self, model: str | None = None, *, latest: bool = False) -> bool:
        """Train a model with its last settings, unless the present graph has it; say if so.

        The default is the model that was trained last. With `latest`, reviews then use this one.
        """
        return self._embeddings.provide(model, latest)

    def link_prediction(
        self, test: Source, known: PathLike | Sequence[Source] = (), model: str | None = None
    ) -> LinkPrediction:
        """Score the embedding on `test`, filtering by the graph, `test` and the `known` sources."""
        return self._embeddings.link_prediction(test, known, model)

    def vectors(self, model: str | None = None) -> tuple[list[str], FloatArray]:
        """The entities' terms, and a matrix with a row for each: a model's, or else the latest."""
        return self._embeddings.vectors(model)

    def load_vectors(self, terms: Terms, matrix: Matrix) -> None:
        """Review with entity vectors from elsewhere, until the next `embed`.

        `terms` names the rows: a list, a dict from term to row, or a file. `matrix` is an array, a
        tensor or a .npy file, and may be complex.
        """
        self._embeddings.load_vectors(terms, matrix)

    def export_vectors(
        self,
        terms: PathLike,
        matrix: PathLike,
        model: str | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write `vectors(model)` as a table of row numbers and terms, and a .npy file."""
        self._exports.vectors(terms, matrix, model, overwrite)

    # Rules

    def mine(
        self,
        preset: str | None = None,
        max_atoms: int | None = None,
        constants: bool | None = None,
        exceptions: bool | None = None,
        negative: bool | None = None,
        embedding_weight: float | None = None,
        cluster: str | None = None,
        *,
        scorers: Scorers = (),
        **settings: object,
    ) -> pl.DataFrame:
        """Mine the rules, store them in place of the earlier ones, and return them, best first.

        It also stores constraints, which `rules(constraints=True)` gives.

        With no setting, a new dump is mined as the last one was. A setting that is given overrides
        the preset. `scorers` are trained models by name, or models of your own; μ2 is their mean.
        `cluster` is the address of a Dask scheduler, whose workers then do the counting. If the
        result is partial or empty, the logger "kgvet" warns of it, and `status()["rules"]` says so.
        """
        named: dict[str, object] = {"max_atoms": max_atoms, "embedding_weight": embedding_weight}
        named |= {"constants": constants, "exceptions": exceptions, "negative": negative}
        chosen = MiningSettings.with_preset(preset, named, settings)
        given = (preset, scorers or None, *named.values(), *settings.values())
        if all(each is None for each in given) and self._mining.is_due():
            return self._mining.mine_as_before(cluster)
        return self._mining.mine(chosen, scorers, cluster)

    def why_not(self, rule: RuleLike) -> list[str]:
        """Why the last mining did not give a rule, in sentences. Empty if it did."""
        return self._mining.why_not(self.rule(rule))

    def rules(self, *, tried: bool = False, **filters: object) -> pl.DataFrame:
        """The stored rules by their score, then the constraints, counted on the present graph.

        A mined constraint is among them once it is decided on, or with `constraints=True`. With
        `tried`, so are the unstored rules that propose facts because an answer bore them out.
        """
        table, chosen = self._rules.table(tried=tried), FilterSettings.of(filters)
        return self._listing.filtered(
            table if chosen.constraints else table.filter(~IS_SUGGESTED), chosen
        )

    def listing(
        self, sort: str = "sure", *, quick: bool = False, **filters: object
    ) -> pl.DataFrame:
        """All rules and constraints, and first what would change the graph most surely.

        Each has its `number`, its facts `at_stake`, and the `group` of its near-duplicates. A
        `quick` list does not wait for the model, and if it goes without, its numbers are null.
        """
        return self._listing.table(sort, FilterSettings.of(filters), quick)

    def with_reviews(self, rules: pl.DataFrame) -> pl.DataFrame:
        """Rows of `rules` or `listing`, with the confidence that the verdicts give each rule."""
        return self._listing.with_reviews(rules)

    def at_stake(self, rule: RuleLike) -> pl.DataFrame:
        """A rule's new facts, or its violations, the surest first, each with its `witnesses`."""
        return self._listing.at_stake(rule)

    def examples(self, rule: RuleLike, count: int = 5) -> pl.DataFrame:
        """A few rows of `at_stake`, evenly spread. They need no model, and have no probability."""
        return self._listing.examples(rule, count)

    def with_witnesses(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Rows of a fact and its `rule`, with its `witnesses` as text, and as facts, `grounds`."""
        return self._listing.with_witnesses(facts)

    def preview(self, *rules: RuleLike) -> Preview:
        """What accepting the rules would add or report, and the verdicts against them."""
        return self._listing.preview(rules)

    def rule(self, rule: RuleLike) -> Rule:
        """The rule that a text stands for, in the graph's own terms; or the one with an id."""
        return self._rulebook.rule(rule)

    def add_rule(self, rule: RuleLike, *, improves: RuleLike | None = None) -> Rule:
        """Store a rule of your own, or a refinement that `improves` one. Mining again keeps it."""
        return self._rulebook.add(rule, improves)

    def decide(self, rule: RuleLike, status: Status) -> Rule:
        """Mark a rule as "accepted", "off" or "open". The decision outlives mining and loading.

        An accepted rule's facts enter the patch, and an accepted constraint is checked. A rule that
        is off asks nothing, proposes nothing and is not exported.
        """
        return self._rulebook.decide([rule], status)[0]

    def decide_all(self, rules: Iterable[RuleLike], status: Status) -> list[Rule]:
        """`decide` for several rules, all or none."""
        return self._rulebook.decide(rules, status)

    def schema(self) -> ImportedRules:
        """The `rules` that the graph's own RDFS, OWL and SHACL declare, and what is `skipped`."""
        return self._rulebook.schema()

    def constraints(self) -> list[Rule]:
        """The accepted constraints and negative rules."""
        return list(self._rules.decisions().constraints)

    def check(self, *sources: Source, **settings: object) -> pl.DataFrame:
        """The known facts that break an accepted constraint, less those that a reviewer confirmed.

        Each row has its `rule`, and says if it is `new` since the load before. With `sources` it
        checks those, as the next dump, and leaves the project as it is.
        """
        return self._checks.check(sources, settings)

    def import_rules(self, path: PathLike, *, new_terms: bool = False) -> ImportedRules:
        """Store the rules of another tool's file, an ontology or shapes, counted on this graph."""
        return self._rulebook.import_file(as_path(path), new_terms=new_terms)

    def export_rules(
        self,
        path: PathLike,
        format: str | None = None,
        base: str | None = None,
        *,
        accepted: bool = False,
        overwrite: bool = False,
    ) -> list[Skipped]:
        """Write the rules that are not off, or only the `accepted` ones; as "shacl", the accepted
        constraints. It returns those that the format cannot hold."""
        return self._exports.rules(path, format, base, accepted, overwrite)

    def count(self, rule: RuleLike, time_limit: float | None = None) -> tuple[int, int]:
        """How many instances a rule has, and how many of them are known, without listing them.

        Above 20 million, the first is an estimate.
        """
        return self._rulebook.count(rule, time_limit)

    def instances(self, rule: RuleLike) -> pl.DataFrame:
        """The distinct head facts that the rule yields, and whether each is `known`."""
        return self._rulebook.instances(rule)

    def suspects(self) -> pl.DataFrame:
        """The known facts that negative rules or constraints contradict, each with its rule."""
        return suspects(self._contents.dump(), self._rules.active())

    def refine(self, rule: RuleLike, *, store: bool = True) -> Refinement | None:
        """The exception or further condition that best mends a rule, if one clearly does."""
        return self._reviews.refine(rule, store=store)

    # Reviews

    def review(
        self,
        rule: RuleLike | Iterable[RuleLike] | None = None,
        method: str = "evidence",
        strategy: str | None = None,
        reviewer_error: float = 0,
        seed: int = 0,
        persist: bool = True,
        *,
        facts: Source | None = None,
        **settings: object,
    ) -> Review:
        """Review one rule's instances, or `facts`; or a list of rules, or all, on one budget.

        With `persist=False`, verdicts are neither read nor written.
        """
        named = {"method": method, "strategy": strategy, "reviewer_error": reviewer_error}
        chosen = ReviewSettings.of(named, {"seed": seed}, settings)
        if facts is not None:
            if rule is not None:
                raise KgvetError("review either rules, or a list given as facts=.")
            return self._reviews.of_facts(self._verdicts.listed(facts), chosen, persist)
        if isinstance(rule, str | Rule) or not isinstance(rule, Iterable | None):
            return self._reviews.of_rule(rule, chosen, persist)
        return self._reviews.of_rules(rule, chosen, persist)

    def audit(
        self,
        relation: str | None = None,
        reviewer_error: float = 0,
        seed: int = 0,
        persist: bool = True,
        *,
        reviewer: str | None = None,
        repeats: float = 0,
    ) -> Review:
        """Review the graph's own facts, or one relation's. `estimate()` is their accuracy."""
        settings = {"reviewer_error": reviewer_error, "seed": seed, "reviewer": reviewer}
        return self._reviews.audit(
            relation, ReviewSettings.of(settings, {"repeats": repeats}), persist
        )

    def estimate(self, rule: RuleLike) -> tuple[Estimate, int]:
        """What `review(rule).estimate()` gives, and the yeses and noes behind it. It only reads."""
        return self._reviews.estimate(rule)

    def accuracy(self, seed: int = 0) -> Estimate:
        """What `audit().estimate()` gives, without preparing the search for errors."""
        return self._reviews.accuracy(ReviewSettings(seed=seed))

    def last_reviewed(self) -> Rule | None:
        """The rule of the latest answer, if it is not off and the graph still has its relations."""
        return self._reviews.last_reviewed()

    def explain(self, subject: str, relation: str, object: str) -> Explanation:
        """The rules for and against a fact, their witnesses, the verdicts and the probability."""
        fact = str(subject), str(relation), str(object)
        return self._reviews.explain(fact, self._repairs.changes())

    def reasons(self, subject: str, relation: str, object: str) -> list[Reason]:
        """Only the stored rules of `explain`, which need no model."""
        return self._reviews.reasons((str(subject), str(relation), str(object)))

    # Judges

    def consult(
        self, judge: JudgeLike, *, name: str, budget: int, about: str = "both"
    ) -> Consulted:
        """Put `budget` facts to a judge, and store its opinions as evidence under its `name`.

        A judge is a function from a `Question` to a probability or None, a `ChatJudge`, or a table
        of probabilities. `about` is "changes", "graph" or "both". The same call goes on with an
        unspent budget, and else begins another. No fact is put to a judge twice.
        """
        settings = ConsultSettings(name, budget, about)
        return self._consulting.consult(self._consulting.as_judge(judge), settings)

    def consultation(
        self, judge: JudgeLike, *, name: str, budget: int, about: str = "both"
    ) -> Outlook:
        """How many `facts` the same call of `consult` would ask about, and the `first` of them."""
        settings = ConsultSettings(name, budget, about)
        return self._consulting.outlook(self._consulting.as_judge(judge), settings)

    def opinions(self) -> pl.DataFrame:
        """Each fact that a `judge` gave a `probability`."""
        return self._models.opinions()

    def forget_judge(self, name: str) -> None:
        """Delete a judge's opinions."""
        if not self._folder.opinions.forget(name):
            judges = ", ".join(self.status()["judges"]) or "none"
            raise KgvetError(f"no judge has the name {name}. The project has: {judges}.")

    # Verdicts

    def verdicts(self) -> pl.DataFrame:
        """Each reviewer's verdict on each fact (null for unsure), with its reviewer and time."""
        return verdict_table(self._verdicts.current())

    def disagreements(self) -> pl.DataFrame:
        """The facts that got both a `yes` and a `no`, from whom, and the majority's `verdict`."""
        return disagreements(self._verdicts.current())

    def import_verdicts(
        self, source: Source, reviewer: str | None = None, *, new_terms: bool = False
    ) -> int:
        """Add a table's verdicts, all or none, and say how many were news to the project.

        A fact with a term that the graph lacks enters the patch only with `new_terms`.
        """
        name = ReviewSettings(reviewer=reviewer).reviewer or default_reviewer()
        return self._verdicts.import_table(read_verdicts(source, name), new_terms=new_terms)

    def correct(self, fact: Triple, verdict: bool | None, reviewer: str) -> None:
        """Give one verdict outside a review. A right value goes with the no that it came with."""
        if not self._verdicts.correct(self._models.log(), fact, verdict, reviewer):
            self.import_verdicts([(*fact, verdict)], reviewer)

    def answer_key(self, source: Source | VerdictTable) -> dict[Triple, bool | None]:
        """A table's verdicts in the graph's own terms, for a review's `answer_from`."""
        table = source if isinstance(source, VerdictTable) else read_verdicts(source, "")
        return self._verdicts.answer_key(table)

    def export_verdicts(
        self, path: PathLike, format: str | None = None, *, overwrite: bool = False
    ) -> None:
        """Write every verdict, with its reviewer, its time, and whether its fact was known."""
        self._exports.verdicts(path, format, overwrite)

    # The patch

    def curate(
        self,
        budget: int = 300,
        precision: float = 0.9,
        level: float = 0.95,
        seed: int = 0,
        *,
        heads: str | Iterable[str] | None = None,
        rules: RuleLike | Iterable[RuleLike] | None = None,
        reviewer: str | None = None,
        reviewer_error: float = 0,
        repeats: float = 0,
    ) -> Curation:
        """Spend `budget` answers for the most right changes, certified at `precision`.

        The same call goes on with an unspent budget, and else begins another. `heads` and `rules`
        limit it to some relations, and to the changes that some rules call for.
        """
        claim = {"budget": budget, "precision": precision, "level": level, "seed": seed}
        asking = ReviewSettings(reviewer=reviewer, reviewer_error=reviewer_error, repeats=repeats)
        relations, meant = self._rulebook.limits(heads, rules)
        return self._curating.curation(
            CurateSettings.of(claim, {"heads": relations}), meant, asking
        )

    def last_budget(self) -> Budget | None:
        """The `settings` of the last `curate` of the whole graph, and the answers `spent`."""
        return self._curating.last_budget()

    def certify(
        self,
        facts: Source | None = None,
        precision: float = 0.9,
        level: float = 0.95,
        budget: int = 300,
        seed: int = 0,
        persist: bool = True,
        *,
        removals: bool = False,
        heads: str | Iterable[str] | None = None,
        rules: RuleLike | Iterable[RuleLike] | None = None,
        reviewer: str | None = None,
        reviewer_error: float = 0,
        review: Review | None = None,
    ) -> Certification:
        """Freeze `facts`, or the changes that the model trusts, and test them on a fresh sample.

        An open attempt at the same claim goes on, or is topped up. `review` is as in `changes`.
        """
        chosen = CertifySettings(precision, level, budget, seed, removals)
        asking = ReviewSettings(reviewer=reviewer, reviewer_error=reviewer_error)
        listed = None if facts is None else self._verdicts.listed(facts)
        limits = self._rulebook.limits(heads, rules)
        return self._repairs.certify(listed, chosen, asking, persist, review, *limits)

    def certification(
        self, id: str, *, reviewer: str | None = None, reviewer_error: float = 0
    ) -> Certification:
        """Go on with an attempt of `certificates()`, or top up one that has `lapsed`."""
        asking = ReviewSettings(reviewer=reviewer, reviewer_error=reviewer_error)
        return self._repairs.certification(id, asking)

    def discard(self, id: str) -> None:
        """Give up an attempt that has not passed. Its answers stay, and it still raises the bar."""
        self._repairs.discard(id)

    def certificates(self) -> pl.DataFrame:
        """Every attempt at a certificate, with its `status` and whether it is `in_patch`."""
        return attempts_table(self._repairs.changes())

    def changes(
        self, threshold: float = 0.5, *, removals: bool = False, review: Review | None = None
    ) -> pl.DataFrame:
        """The unanswered facts that the model would add, or remove, with this probability or more.

        With a `review` that does not persist, it goes by that review's verdicts.
        """
        return self._repairs.proposals(threshold, removals=removals, review=review)

    def patch(self, threshold: float | None = None, *, grounds: bool = False) -> pl.DataFrame:
        """The changes that are confirmed, certified or entailed, less those held back.

        With a `threshold`, also those of which only the model is that sure. The sum of the column
        `risk` is the expected number of errors. `grounds` adds the witnesses as a list of facts.
        """
        table = self._repairs.patch(self._repairs.changes(), threshold, None)
        return table if grounds else table.drop("grounds")

    def held_back(self) -> pl.DataFrame:
        """The changes that reviewers called for and the patch lacks, each with its `reason`."""
        return self._repairs.changes().held_back

    def conflicts(self) -> pl.DataFrame:
        """The confirmed changes that clash with another fact. The `blocking` ones are held back."""
        return self._repairs.changes().conflicts

    def notices(self, *, advise: bool = True, open_attempts: bool = True) -> list[str]:
        """What is held back, and what a new dump did to each certificate; and what to run."""
        return list(
            notices(
                self._repairs.changes(), self.names(), advise=advise, open_attempts=open_attempts
            )
        )

    def resolve(self, *, reviewer: str | None = None, reviewer_error: float = 0) -> Review:
        """Ask about the conflicts and the held-back changes. What is confirmed again goes in."""
        asking = ReviewSettings(reviewer=reviewer, reviewer_error=reviewer_error)
        return self._repairs.resolution(asking)

    def export(
        self,
        path: PathLike,
        format: str | None = None,
        *,
        overwrite: bool = False,
        **settings: object,
    ) -> pl.DataFrame:
        """Write the patch, or the repaired graph, in a format or by extension.

        It returns the rows written. Those that the format cannot hold go to a table beside it.
        """
        return self._exports.patch_file(path, format, ExportSettings.of(settings), overwrite)

    def render(self, format: str | None, **settings: object) -> Rendered:
        """What `export` would write: its `data`, its `patch`, and the rows that are `set_aside`."""
        return self._exports.render(format, ExportSettings.of(settings))

    def rendered(self, format: str | None, **settings: object) -> tuple[bytes, pl.DataFrame]:
        """The `data` and the `patch` of `render`."""
        data, patch, _ = self.render(format, **settings)
        return data, patch

    def update(
        self, url: str, *, undo: bool = False, query_url: str | None = None, **settings: object
    ) -> Update:
        """The `changes` that the patch would make in the store that takes SPARQL updates at `url`.

        Its `send()` makes them, and keeps the reverse. With `undo` it takes back the last one.
        """
        from kgvet.project.applying import undoing, update_with

        if undo:
            return undoing(self.path, url, query_url)
        if (given := ExportSettings.of(settings)).reverse or given.graph:
            raise KgvetError("an update is the patch itself. To take one back, give undo.")
        return update_with(*self._exports.for_a_store(given), self.path, url, query_url)

    def write_file(self, path: PathLike, data: bytes, *, overwrite: bool = False) -> None:
        """Write a file of your own making as an export: whole, and over no one else's file."""
        self._exports.outputs.write(path, data, overwrite)
