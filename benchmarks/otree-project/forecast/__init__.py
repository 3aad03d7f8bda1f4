"""The paper's market on one live page, which is how oTree's manual advises to write such a game.

It does the least that the game needs. It stores each forecast, acknowledges it, and sends each
player the new price and their points. It has no deadlines, and never sends the history again.
"""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models


class C(BaseConstants):
    NAME_IN_URL = "forecast"
    PLAYERS_PER_GROUP = 6
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    period = models.IntegerField(initial=1)
    answers = models.IntegerField(initial=0)


class Player(BasePlayer):
    answered_period = models.IntegerField(initial=0)
    scored_forecast = models.FloatField()
    newest_forecast = models.FloatField()
    points = models.FloatField(initial=0)


class Forecast(ExtraModel):
    player = models.Link(Player)
    target = models.IntegerField()
    value = models.FloatField()


class Market(Page):
    @staticmethod
    def live_method(player, message):
        group = player.group
        if message["type"] == "load":
            return {player.id_in_group: question(player, group)}
        if message["period"] != group.period or player.answered_period == group.period:
            return {player.id_in_group: {"error": "not-asked"}}

        for target, value in enumerate(message["forecasts"], group.period + (group.period > 1)):
            Forecast.create(player=player, target=target, value=value)
            player.scored_forecast = player.field_maybe_none("newest_forecast")
            player.newest_forecast = value
        player.answered_period = group.period
        group.answers += 1
        if group.answers < C.PLAYERS_PER_GROUP:
            return {player.id_in_group: {"status": "waiting", "period": group.period}}
        return clear(group)


def question(player, group):
    is_over = group.period > player.session.config["periods"]
    return {
        "status": "finished" if is_over else "asked",
        "group": group.id_in_subsession,
        "period": group.period,
        "due": 2 if group.period == 1 else 1,
        "total_points": player.points,
    }


def clear(group):
    players = group.get_players()
    mean_forecast = sum(player.newest_forecast for player in players) / len(players)
    price = round((mean_forecast + 3) / 1.05, 2)
    group.period += 1
    group.answers = 0
    replies = {}
    for player in players:
        player.points += max(1300 - 1300 / 49 * (price - player.scored_forecast) ** 2, 0)
        replies[player.id_in_group] = question(player, group) | {"prices": [price]}
    return replies


page_sequence = [Market]
