"""Pooling runs into groups by their labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from market.analysis.groups.group import Group
from market.analysis.groups.labels import filter_runs, known_label, name_of
from market.analysis.groups.names import GroupName
from market.analysis.groups.ordering import SortKey, sort_keys
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.by_game import games_of
from market.analysis.measures.series import Series
from market.economy import GameName
from market.errors import InputError
from market.text import comparable


def make_groups(
    runs: Iterable[Series],
    by: str = "group",
    where: Sequence[str] = (),
    bias: BiasTest | None = None,
    include_unfinished: bool = False,
) -> list[Group]:
    """Pool the runs that meet every condition of `where`, and return the groups in table order.

    `by` is one label, or several with commas between them. Under the label `group`, each point of a
    sweep and each change made during a run gets a group of its own. So does each game.
    """
    chosen = list(runs)
    keys = [known_label(written, chosen) for written in by.split(",")]
    for condition in where:
        chosen = filter_runs(chosen, condition)

    if _would_pool_games(chosen, keys):
        keys.append("game")
        if _would_pool_games(chosen, keys):
            raise InputError(
                "Runs of both games have the same label 'game', and the games are never pooled. "
                "Give that column of your data or labels another name."
            )

    runs_by_name = defaultdict(list)
    for series in chosen:
        runs_by_name[name_of(series, keys)].append(series)

    groups = []
    first_spellings: dict[object, str] = {}
    for name, members in runs_by_name.items():
        group = make_group(members, keys, bias or BiasTest(), include_unfinished)
        first_spelling = first_spellings.setdefault(comparable(name), name)
        if first_spelling != name:
            group.lookalike = first_spelling
        groups.append(group)
    return _in_table_order(groups, sort_keys(runs_by_name, keys))


def _would_pool_games(runs: Sequence[Series], keys: Sequence[str]) -> bool:
    if len(games_of(runs)) < 2:
        return False
    game_by_name: dict[str, GameName] = {}
    for series in runs:
        game = series.settings.game
        if game_by_name.setdefault(name_of(series, keys), game) != game:
            return True
    return False


def make_group(
    members: Iterable[Series], keys: Sequence[str], bias: BiasTest, include_unfinished: bool = False
) -> Group:
    """Make a group of runs to which `keys` give one name. Set copies and unfinished ones aside."""
    members = list(members)
    name = GroupName.of(members[0], keys)
    copies = _find_copies(members)
    group = Group(name.in_words(), bias, include_unfinished, copies=copies, name_parts=name)
    for series in members:
        if series in group.copies:
            continue
        if series.finished or include_unfinished:
            group.runs.append(series)
        else:
            group.left_out.append(series)
    return group


def _find_copies(runs: Sequence[Series]) -> dict[Series, Series]:
    """Return each run that is a copy, with its original: the longest, and then the oldest."""
    copies = {}
    originals: dict[object, Series] = {}
    originals_by_seeds: dict[str, list[Series]] = defaultdict(list)
    for series in sorted(runs, key=lambda series: (-series.prices.size, series.created)):
        original = originals.get(series.observation)
        # An unfinished run is also a copy if a run with its seeds has played the same and gone on.
        if original is None and series.draws and not series.finished:
            for longer_run in originals_by_seeds[series.draws]:
                if series.is_the_start_of(longer_run):
                    original = longer_run
                    break
        if original is None:
            originals[series.observation] = series
            originals_by_seeds[series.draws].append(series)
        else:
            copies[series] = original
    return copies


def _in_table_order(groups: list[Group], key_by_name: Mapping[str, SortKey]) -> list[Group]:
    """Sort the groups: first those with a sort key, and then the rest by falling RD."""

    def position(group: Group) -> tuple[object, ...]:
        sort_key = key_by_name.get(group.name, ())
        rd = group.summary["rd"]
        return not sort_key, sort_key, rd is None, -(rd or 0), group.name

    return sorted(groups, key=position)
