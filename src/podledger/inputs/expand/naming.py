"""Plain names for environments, as their owner would say them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from podledger.inputs.conventions import CLUSTERS, ENVIRONMENT_HOLDERS, SHARED_NAMES, is_stage
from podledger.inputs.expand.environments import Group
from podledger.inputs.folders import real

_SAY_NOTHING = ENVIRONMENT_HOLDERS | SHARED_NAMES | {"k8s", "kubernetes", "manifests", "upstream", "app", "config"}


def names_of(groups: Sequence[Group]) -> list[str]:
    """The shortest that tell them apart. A name is empty if its group is the only one of the input, or of its table."""
    choices = [_choices(group) for group in groups]
    positions = [0] * len(groups)
    while True:
        names = [(group.declared, own[at]) for group, own, at in zip(groups, choices, positions, strict=True)]
        counts = Counter(names)
        longer = [i for i, name in enumerate(names) if counts[name] > 1 and positions[i] + 1 < len(choices[i])]
        if not longer:
            break
        for index in longer:
            positions[index] += 1
    tables = Counter(group.declared for group in groups)
    is_alone = [len(groups) == 1 or (group.declared and tables[group.declared] == 1) for group in groups]
    return ["" if alone else name for alone, (_, name) in zip(is_alone, names, strict=True)]


def _choices(group: Group) -> list[str]:
    """Shortest first. The last is its whole path."""
    if len(group.folders) != 1:
        return [group.label]
    folder, first = group.folders[0], group.own[0]
    top = real(first.root.entry.source_folder)
    above = list(folder.parent.relative_to(top).parts if folder.parent.is_relative_to(top) else folder.parent.parts[1:])
    if first.root.variant and first.root.variant.name == group.label:
        above.append(folder.name)
    name = group.label
    if CLUSTERS in above[-3:] and first.applies_folders and not first.root.variant:
        # A cluster goes by its whole path below `clusters`, such as prod/00.
        while above[-1] != CLUSTERS:
            name = f"{above.pop()}/{name}"
        if len(group.own) == 1 and first.root.kind == "kustomization" and first.place and first.place != folder:
            inner = first.place.relative_to(folder).parts
            name = "/".join([name, *inner]) if first.place == first.path and first.place in _applied(group) else name
    telling = [part for part in above if part not in _SAY_NOTHING]
    choices = ["/".join([*telling[start:], name]) for start in range(len(telling), -1, -1)]
    if name in _SAY_NOTHING and len(choices) > 1:
        del choices[0]
    return [*choices, "/".join([*above, name]), "/".join([top.name, *above, name])]


def _applied(group: Group) -> set[object]:
    """The folders that its pointers apply."""
    return {folder for output in group.own[0].outputs if output.pointer for folder in output.folders}


def is_a_guess(group: Group, groups: Sequence[Group]) -> bool:
    """Whether only an object that is defined twice makes it an environment, and no folder's name agrees."""
    if group.declared or not group.folders or any(tree.root.variant for tree in group.own):
        return False
    if is_stage(group.label) or any(
        not ENVIRONMENT_HOLDERS.isdisjoint(folder.parent.parts[-2:]) for folder in group.folders
    ):
        return False
    parent = group.folders[0].parent
    return len(group.folders) == 1 and any(other.folders and other.folders[0].parent != parent for other in groups)
