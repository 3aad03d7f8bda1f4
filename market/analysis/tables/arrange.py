"""Groups in the order, and under the names, that a publication wants."""

import copy
from collections.abc import Mapping, Sequence

from market.analysis.groups.grouping import Group
from market.analysis.tables.effects import base_name
from market.errors import InputError, suggest
from market.text import composed, one_line

STAND_INS = " (stand-ins)"


def arrange(
    groups: Sequence[Group], chosen: Sequence[str], names: Mapping[str, str]
) -> list[Group]:
    """Only the `chosen`, if any are. A study's group stands for every point of its sweep."""
    new_names: dict[str, str] = {}
    for old, new in names.items():
        if not (new := one_line(new).strip()):
            raise InputError(f"The new name of '{old}' is empty. Write OLD=NEW.")
        new_names |= {each.name: _renamed(each, old, new) for each in _meant(groups, old)}
    if chosen:
        groups = list(
            {each.name: each for name in chosen for each in _meant(groups, name)}.values()
        )
    arranged = [copy.copy(group) for group in groups]
    for group in arranged:
        group.rename(new_names.get(group.name, group.name))
    taken = [group.name for group in arranged]
    if twice := next((name for name in taken if taken.count(name) > 1), None):
        raise InputError(f"Two groups would be called '{twice}'. Give each its own name.")
    return arranged


def read_names(written: Sequence[str], groups: Sequence[Group]) -> dict[str, str]:
    """From `OLD=NEW`. Either side may hold `=`, as in a sweep, so the longest known OLD counts."""
    names = {}
    for text in written:
        if not (places := [at for at, sign in enumerate(text) if sign == "="]):
            raise InputError(f"'{text}' names nothing. Write OLD=NEW, as in trend=Chartists.")
        known = [at for at in places if _matching(groups, text[:at].strip())]
        at = max(known, default=places[0])
        names[text[:at].strip()] = text[at + 1 :]
    return names


def true_name(group: Group) -> str:
    """A stand-in's runs never pass for its model's."""
    says_so = any(word in group.name.lower() for word in ("stand-in", "standin"))
    return one_line(group.name) + (STAND_INS if "far" in group.summary and not says_so else "")


def _matching(groups: Sequence[Group], name: str) -> list[Group]:
    name = composed(name)
    return (
        [group for group in groups if name == group.name]
        or [group for group in groups if name in (_base(group), _base(group) + STAND_INS)]
        or [group for group in groups if name and name.lower() in group.name.lower()]
    )


def _meant(groups: Sequence[Group], name: str) -> list[Group]:
    if not (found := _matching(groups, name)):
        known = suggest(name, [repr(group.name) for group in groups[:30]])
        raise InputError(f"There is no group '{name}'. {known}")
    return found


def _base(group: Group) -> str:
    return base_name(group).removesuffix(STAND_INS)


def _renamed(group: Group, old: str, new: str) -> str:
    """If `old` is a part of the name before its swept values, those stay."""
    base = base_name(group)
    keeps_the_rest = group.name.startswith(base) and composed(old).lower() in base.lower()
    renamed = copy.copy(group)
    renamed.name = new + group.name.removeprefix(base) if keeps_the_rest else new
    return true_name(renamed)
