"""A hosted class: the one object that the command, the console and the routes all use.

`serving.py` opens one:

    async with host_class(plan, terms, folder, pool, Network(lan=True)) as hosting:
        hosting.join_url, hosting.host_url, hosting.projector_url
        hosting.host_view()                          # a `ClassView`, with the host's panel
        hosting.control(Control(action="start"))     # raises `Refusal`
        hosting.classroom.groups[0].run              # an ordinary `Run`, once the group has started

To follow the class, draw `host_view()` on a timer, or add to `classroom.watchers` or
`classroom.run_listeners`.
"""

import secrets
import time
from collections.abc import Callable

from market.classroom.class_view import class_view, host_panel
from market.classroom.classroom import Classroom
from market.classroom.controls import Control, control
from market.classroom.group import Group
from market.classroom.participant_view import participant_view
from market.classroom.refusals import Refusal
from market.classroom.reveal import Reveal
from market.classroom.roster import Participant, token_hash
from market.classroom.views import ClassView, ParticipantView
from market.classroom.welcome import notes_on_texts
from market.record.entries import RunUpdate
from spirits_tui.runtime.notices import Notices
from spirits_tui.web.server.network import Network
from spirits_tui.web.server.presence import Presence, Viewer
from spirits_tui.web.server.texts import page_texts

MAX_NOTICES = 20
SECONDS_UNTIL_NOBODY_CAME = 90.0


class Hosting:
    def __init__(self, classroom: Classroom, network: Network, port: int) -> None:
        self.classroom = classroom
        self.network = network
        self.join_url, *self.other_urls = network.join_urls(port)
        self.presence = Presence()
        self.on_notice: Callable[[str], None] = lambda notice: None
        """Hears each notice about the runs, such as a setting that a model ignores."""
        self.opening_notes = [
            *classroom.game.notes_on_pay(classroom.header.settings, classroom.terms),
            *notes_on_texts(classroom.header, page_texts()),
        ]
        """What the host should know about the class's terms."""
        self._reveal = Reveal(classroom)
        self._opened_at = time.monotonic()
        self._run_notices: list[str] = []
        self._notices_by_group: dict[Group, Notices] = {}
        self._notices_given: set[str] = set()
        classroom.run_listeners.append(self._collect_notices)

    @property
    def host_url(self) -> str:
        """The host's page. A token in the fragment reaches no proxy's log."""
        return f"{self.join_url}host#{self.classroom.header.host_token}"

    @property
    def projector_url(self) -> str:
        return f"{self.join_url}projector#{self.classroom.header.projector_token}"

    def control(self, order: Control) -> None:
        control(self.classroom, order)

    def viewer_with(self, token: str) -> Viewer:
        """Return whose token this is, or raise `Refusal`."""
        person = self.classroom.roster.with_token(token)
        if person:
            return person
        header = self.classroom.header
        if secrets.compare_digest(token_hash(token), token_hash(header.host_token)):
            return "host"
        if secrets.compare_digest(token_hash(token), token_hash(header.projector_token)):
            return "projector"
        raise Refusal("bad-token", "This class does not know that token. Join to get one.")

    def view_for(self, viewer: Viewer) -> ParticipantView | ClassView:
        if isinstance(viewer, Participant):
            view = participant_view(self.classroom, viewer, self._reveal)
            if view.completion:
                self.presence.have_seen_the_end.add(viewer)
            return view
        if viewer == "host":
            return self.host_view()
        return class_view(self.classroom, self._reveal, self.join_url)

    def host_view(self) -> ClassView:
        panel = host_panel(
            self.classroom,
            self._reveal,
            self.presence.is_connected,
            self.warnings() + self.opening_notes + self._run_notices,
            self.projector_url,
        )
        return class_view(self.classroom, self._reveal, self.join_url, panel)

    def warnings(self) -> list[str]:
        """Return what is wrong at present, apart from the groups that have stopped."""
        warnings = []
        if self.classroom.people_list.problem:
            warnings.append(self.classroom.people_list.problem)
        has_waited = time.monotonic() - self._opened_at > SECONDS_UNTIL_NOBODY_CAME
        if has_waited and not self.classroom.is_ended and self._nobody_has_come:
            warnings.append(self._advice_if_nobody_comes())
        return warnings

    @property
    def _nobody_has_come(self) -> bool:
        if self.network.is_this_computer_only or self.network.url:
            return not self.presence.has_had_a_visitor
        return not self.presence.has_had_a_visitor_from_elsewhere

    def _advice_if_nobody_comes(self) -> str:
        if self.network.is_this_computer_only:
            return "Nobody has come yet. Only this computer can: for phones, host with --lan."
        if self.network.url:
            return f"Nobody has come yet. Check that the proxy at {self.join_url} leads here."
        advice = (
            "No other device has reached this computer yet. If people are trying, a firewall or "
            "the Wi-Fi keeps them out, as campus networks often do. Allow incoming connections, or "
            "put everyone on a hotspot."
        )
        if self.other_urls:
            advice += f" This computer is also at {', '.join(self.other_urls)}."
        return advice

    def _collect_notices(self, group: Group, update: RunUpdate) -> None:
        if group not in self._notices_by_group:
            assert group.run
            self._notices_by_group[group] = Notices(group.run, self._notices_given, with_cost=False)
        self._notices_by_group[group].tell_about(update, self._add_notice)

    def _add_notice(self, notice: str) -> None:
        self._run_notices = [*self._run_notices, notice][-MAX_NOTICES:]
        self.on_notice(notice)
