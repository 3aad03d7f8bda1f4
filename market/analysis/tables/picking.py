"""Finding the groups that a user named for a comparison."""

from collections.abc import Sequence

from market.analysis.groups.group import Group
from market.analysis.tables.arrange import MAX_GROUPS_LISTED
from market.errors import InputError, suggest
from market.text import composed


def pick_groups(groups: Sequence[Group], names: Sequence[str], ordered: bool) -> list[Group]:
    """Return the groups to compare, given the whole name, or a unique part of it, of each.

    If there are only two groups they need no names, unless the test is `ordered` (one-sided).
    """
    if not names and not ordered and len(groups) == 2:
        return list(groups)
    if len(names) < 2:
        raise InputError(
            f"Name two groups with --group A --group B. The runs have: {_list_names(groups)}."
        )
    picked: dict[str, Group] = {}
    for name in names:
        group = _find_one_group(groups, composed(name))
        if group.name in picked:
            raise InputError(f"The group {group.name} is named twice. Name different groups.")
        picked[group.name] = group
    return list(picked.values())


def _find_one_group(groups: Sequence[Group], name: str) -> Group:
    matches = [group for group in groups if group.name == name]
    if not matches:
        matches = [group for group in groups if name.lower() in group.name.lower()]
    if not matches:
        suggestion = suggest(name, [repr(group.name) for group in groups])
        raise InputError(f"There is no group '{name}'. {suggestion}")
    if len(matches) > 1:
        raise InputError(
            f"'{name}' matches several groups: {_list_names(matches)}. Name one, or pool them "
            "with --by base_group."
        )
    return matches[0]


def _list_names(groups: Sequence[Group]) -> str:
    return "; ".join(group.name for group in groups[:MAX_GROUPS_LISTED])
