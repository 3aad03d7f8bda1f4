"""Choosing, ordering and renaming groups, as a publication wants them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace

from market.analysis.groups.group import Group
from market.analysis.groups.names import GroupName
from market.errors import InputError, suggest
from market.text import composed, one_line

STAND_INS_SUFFIX = " (stand-ins)"
# An error lists at most this many groups.
MAX_GROUPS_LISTED = 30


def arrange(
    groups: Sequence[Group], chosen: Sequence[str], names: Mapping[str, str]
) -> list[Group]:
    """Return copies of the `chosen` groups in that order, renamed as `names` says.

    If none is chosen, all are kept. The name of a study's group means every point of its sweep.
    """
    new_names = {}
    for old_name, written_name in names.items():
        new_name = one_line(written_name).strip()
        if not new_name:
            raise InputError(f"The new name of '{old_name}' is empty. Write OLD=NEW.")
        for group in _find_groups(groups, old_name):
            new_names[group.name] = _name_after_renaming(group, old_name, new_name)

    if chosen:
        # A group that two names mean keeps its first place.
        group_by_name = {}
        for name in chosen:
            for group in _find_groups(groups, name):
                group_by_name[group.name] = group
        groups = list(group_by_name.values())

    arranged = [copy.copy(group) for group in groups]
    for group in arranged:
        if group.name in new_names:
            group.rename(new_names[group.name])

    final_names = [group.name for group in arranged]
    for name in final_names:
        if final_names.count(name) > 1:
            raise InputError(f"Two groups would be called '{name}'. Give each its own name.")
    return arranged


def read_names(written: Sequence[str], groups: Sequence[Group]) -> dict[str, str]:
    """Parse options of the form `OLD=NEW` into new names by old ones.

    Either side may itself hold `=`, as the name of a sweep's point does. So the text is split at
    the last `=` that leaves a known group on its left, or else at the first.
    """
    names = {}
    for text in written:
        if "=" not in text:
            raise InputError(f"'{text}' gives no new name. Write OLD=NEW, as in trend=Chartists.")
        split_index = text.index("=")
        for index, character in enumerate(text):
            if character == "=" and _matching_groups(groups, text[:index].strip()):
                split_index = index
        names[text[:split_index].strip()] = text[split_index + 1 :]
    return names


def display_name(group: Group) -> str:
    """Return the group's name, marked if stand-ins played, so that they never pass for a model."""
    return one_line(group.name) + _stand_ins_suffix(group.name, group)


def _stand_ins_suffix(name: str, group: Group) -> str:
    says_so = "stand-in" in name.lower() or "standin" in name.lower()
    return STAND_INS_SUFFIX if group.has_stand_ins and not says_so else ""


def _matching_groups(groups: Sequence[Group], name: str) -> list[Group]:
    """Return the groups with this name, or else this base name, or else a name that contains it."""
    name = composed(name)
    exact = [group for group in groups if group.name == name]
    if exact:
        return exact

    by_base_name = []
    for group in groups:
        base_name = group.base_name.removesuffix(STAND_INS_SUFFIX)
        if name in (base_name, base_name + STAND_INS_SUFFIX):
            by_base_name.append(group)
    if by_base_name:
        return by_base_name

    if not name:
        return []
    return [group for group in groups if name.lower() in group.name.lower()]


def _find_groups(groups: Sequence[Group], name: str) -> list[Group]:
    """Return the groups that `name` means, or raise `InputError` if it means none."""
    matches = _matching_groups(groups, name)
    if not matches:
        suggestion = suggest(name, [repr(group.name) for group in groups[:MAX_GROUPS_LISTED]])
        raise InputError(f"There is no group '{name}'. {suggestion}")
    return matches


def _name_after_renaming(group: Group, old_name: str, new_name: str) -> GroupName:
    """Return the group's whole new name.

    If `old_name` is in its base name, only that is replaced. So `trend=Chartists` turns
    `trend, memory=4` into `Chartists, memory=4`.
    """
    name = replace(group.structured_name, suffix="")
    after_lead = ", " + replace(name, lead="").in_words()
    if name.lead == group.base_name and composed(old_name).lower() in name.lead.lower():
        name = replace(name, lead=new_name)
    elif new_name.endswith(after_lead):  # the user typed the rest of the name again
        name = replace(name, lead=new_name.removesuffix(after_lead))
    else:
        name = GroupName(new_name)
    return replace(name, suffix=_stand_ins_suffix(name.in_words(), group))
