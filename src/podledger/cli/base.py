"""`--base`: reading the sources as they were at a git revision."""

from __future__ import annotations

import os
from copy import copy
from pathlib import Path

from podledger.analysis.scenario import Scenario
from podledger.cli.given import Given
from podledger.inputs.revision import Revision, UnreadableRevision, checked_out
from podledger.inputs.sources import ReadOptions
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, assume
from podledger.model.inventory import Inventory
from podledger.questions.environments import paired


def old_side(given: Given, name: str) -> tuple[Inventory, list[str], list[Assumption]]:
    """For `diff`: the subject as it was, the sources that have not been deleted since, and what was assumed."""
    sources = [*given.sources, *given.files]
    with checked_out(name, sources) as revision:
        old = revision.read(sources, given.read_options())
        left = [source for source in sources if os.path.lexists(source) or not revision.had(source)]
    if not (left or old):
        raise InputError([Problem("no Kubernetes object was found, now or then", "give manifests", ", ".join(sources))])
    return old, left, revision.assumptions


def scenarios(given: Given, name: str) -> tuple[dict[str | None, tuple[Scenario, Scenario | None]], list[Assumption]]:
    """For `check`, by environment: today's, and the one at the revision if it had a subject. And what was assumed."""
    sources = [*given.sources, *given.files]
    with checked_out(name, sources) as revision:
        today = given.scenarios()
        pairs: dict[str | None, tuple[Scenario, Scenario | None]] = {key: (now, None) for key, now in today.items()}
        try:
            sides = paired(revision.read(sources, given.read_options()), given.subject).values()
            for key, now in today.items():
                before = next((before for before, after in sides if now.is_about(after)), None)
                if before:
                    state = _state_then(given.in_environment(now.subject.declared_environment), revision, now.state)
                    pairs[key] = now, given.with_dry_runs(now.varied(subject=before, state=state))
        except UnreadableRevision as error:
            # The change that mends a broken main branch must be able to pass.
            causes = tuple(str(problem).partition("\n")[0] for problem in dict.fromkeys(_ends(error)))
            return {key: (now, None) for key, now in today.items()}, [
                assume("base-unreadable", revision=name, causes=causes)
            ]
    return pairs, revision.assumptions


def _ends(error: InputError) -> tuple[Problem, Problem]:
    """The first problem, and the last, which names a missing submodule."""
    return error.problems[0], error.problems[-1]


def _state_then(given: Given, revision: Revision, now: Inventory) -> Inventory:
    """A change that lowers a quota of the repository brings what follows from that."""
    changed = [source for source in given.states if revision.has_changed(source)]
    if not changed:
        return now

    def is_kept(file: str) -> bool:
        return not any(Path(file).is_relative_to(source) for source in changed)

    then = Inventory()
    vars(then).update({name: copy(value) for name, value in vars(now).items()})
    then.objects = {key: each for key, each in now.objects.items() if is_kept(each.source.file)}
    then.findings = [each for each in now.findings if each.source is None or is_kept(each.source.file)]
    described = given.repository_settings.custom_pods
    return then.under(
        revision.read(changed, ReadOptions(namespace=given.namespace, custom_pods=described, separates=False))
    )
