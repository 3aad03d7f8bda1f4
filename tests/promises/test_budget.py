"""Spending stays within 10% of a budget, and what is shown is what was billed.

A feature that makes paid calls joins this test by adding a job to `JOBS`.
"""

import asyncio
import json
import os
import shutil
from contextlib import suppress

import pytest
from distributed import LocalCluster
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from backends.pool import ModelPool
from market.classroom.classroom import Classroom
from market.classroom.terms import Terms
from market.errors import BudgetReached
from market.play.run import Run
from market.probes import aggressiveness
from market.probes.interview import Interview, meter_for
from market.record.bill import Bill
from market.settings.changes import change_market
from market.settings.plan import build_plan
from market.study.design import Amendments, build_study
from market.study.executor import Jobs
from market.study.folder import StudyFolder
from market.study.runner import Runner
from spirits_tui.runtime.executors.cluster import Cluster
from spirits_tui.runtime.executors.this_machine import ThisMachine
from tests.support.billing import ACCEPTED, BROKEN, PRICES, WHOLE, Biller
from tests.support.discounts import SEATS, TURNS, DiscountBiller
from tests.support.provider import Provider
from tests.support.scripted import play

MARKET = {**PRICES, "max_tokens": 2000, "layout": "brief", "attempts": 100, "retries": 100}
CEILING = 0.02
"""Of one call, nearly."""
PLENTY = 1000.0
ROUNDING = 1e-9


class RunJob:
    """A job can `play` within a budget, again and again, and says what `bill` its files show."""

    def __init__(self, folder, seats, scheduler):
        self.folder = folder
        self.seats = seats
        self.scheduler = scheduler
        self.market = {"seats": f"{seats}xopenai:m", "periods": 2, "seed": 1, **MARKET}
        self.path = folder / "run.jsonl"

    async def prepare(self):
        pass

    def begin(self):
        return Run.new(build_plan(self.market), self.folder, self.path)

    async def play(self, budget):
        """Returns whether the job is finished."""
        run = Run.resume(self.path) if self.path.exists() else self.begin()
        try:
            run.change(change_market(run.state.settings, {"budget": budget}))
            async with ModelPool() as pool:
                with suppress(BudgetReached):
                    await run.play_through(pool)
        finally:
            run.close()
        return run.state.finished

    def bill(self):
        run = Run.resume(self.path)
        run.close()
        return run.state.bill


class TalkJob(RunJob):
    """Its seats are asked for messages and notes, which its estimates must allow for."""

    def begin(self):
        plan = build_plan(self.market | {"talk": "all", "notes": True})
        return Run.new(plan, self.folder, self.path)


class ForkJob(RunJob):
    async def prepare(self):
        """The parent has a budget of its own, far too small for the fork."""
        parent_market = self.market | {"periods": 3, "budget": 0.001}
        self.parent = (await play(self.folder.parent, **parent_market)).path

    def begin(self):
        return Run.fork(self.parent, 2, self.folder, self.path)


class StudyJob(RunJob):
    def design(self):
        return self.market | {"seats": f"{self.seats // 2}xopenai:m", "repeats": 2}

    def executor(self):
        return ThisMachine(ModelPool(), jobs=2)

    def survey(self, budget):
        study = build_study(self.design() | {"budget": budget}, self.folder, Amendments())
        study_folder = StudyFolder(study, self.folder)
        study_folder.survey()
        return study_folder

    async def play(self, budget):
        study_folder = self.survey(budget)
        async with self.executor() as executor:
            await Runner(study_folder, executor).play()
        assert not study_folder.counts["failed"]
        assert study_folder.bill.at_most == pytest.approx(self.bill().at_most)
        return study_folder.counts["finished"] == len(study_folder.slots)

    def bill(self):
        return self.survey(PLENTY).bill


class StudyOfForksJob(StudyJob, ForkJob):
    def design(self):
        return {"fork": {"run": str(self.parent), "at": 3}, "repeats": 2}


class ClusterJob(StudyJob):
    def executor(self):
        return Cluster(self.scheduler, Jobs(2), (), ())


class ProbeJob(RunJob):
    def interviews(self, budget):
        plans = [
            build_plan(self.market | {"seats": "1xopenai:m", "seed": seed, "budget": budget})
            for seed in (1, 2)
        ]
        return [
            Interview(plan, aggressiveness.queries(plan, self.seats), self.folder, "probe")
            for plan in plans
        ]

    async def play(self, budget):
        interviews = self.interviews(budget)
        meter = meter_for(interviews)
        async with ModelPool() as pool:
            with suppress(BudgetReached):
                for interview in interviews:
                    await interview.conduct(pool, meter, lambda update: None)
        return not any(interview.pending for interview in interviews)

    def bill(self):
        return meter_for(self.interviews(PLENTY)).bill


class ClassJob(RunJob):
    """Two groups share the budget. Each has one person, whose deadline passes at once."""

    def open(self, budget):
        seats = f"human,{self.seats // 2}xopenai:m"
        plan = build_plan(self.market | {"seats": seats, "budget": budget})
        return Classroom(plan, Terms(groups=2, timeout=0.001), self.folder)

    async def play(self, budget):
        classroom = self.open(budget)
        classroom.starter.when_full = True
        async with ModelPool() as pool:
            try:
                await classroom.begin(pool)
                while classroom.has_free_seat:
                    classroom.join(f"Person {len(classroom.roster.people)}")
                while not all(group.is_finished or group.problem for group in classroom.groups):
                    await asyncio.sleep(0.01)
            finally:
                await classroom.close()
        for group in classroom.groups:
            assert group.is_finished or isinstance(group.problem, BudgetReached)
        assert classroom.meter.bill.at_most == pytest.approx(self.bill().at_most)
        return classroom.is_over

    def bill(self):
        total = Bill()
        for path in self.folder.glob("*.jsonl"):
            run = Run.resume(path)
            run.close()
            total += run.state.bill
        return total


class ToolsJob(RunJob):
    """Its seats pay for calls to the calculator, as well as for their answers."""

    def begin(self):
        return Run.new(build_plan(self.market | {"tools": "calculator"}), self.folder, self.path)


class InformedJob(RunJob):
    """Its seats are told more than usual, which makes their prompts longer."""

    def begin(self):
        information = {"sees": "forecasts", "signal_sd": 5, "wording": 2, "seat_layout": "paper"}
        return Run.new(build_plan(self.market | information), self.folder, self.path)


class TradingJob(RunJob):
    """Some of its seats' orders are refused, and those replies are paid for too."""

    def begin(self):
        return Run.new(build_plan(self.market | {"game": "trading"}), self.folder, self.path)


class TradingStudyJob(ClusterJob):
    def design(self):
        return super().design() | {"game": "trading"}


JOBS = [
    TradingJob,
    TradingStudyJob,
    InformedJob,
    ToolsJob,
    TalkJob,
    RunJob,
    ForkJob,
    StudyJob,
    StudyOfForksJob,
    ClusterJob,
    ProbeJob,
    ClassJob,
]


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address


async def play_until_cut_short(job, budget, biller, calls, ending):
    """Interrupt the job once the server has had so many more calls.

    A crash also takes back whatever the job writes or sends from that moment on.
    """
    loop = asyncio.get_running_loop()
    playing = asyncio.create_task(job.play(budget))
    last_call = len(biller.charges) + calls
    at_the_crash = job.folder.with_name("at-the-crash")

    def cut_short():
        if playing.cancel() and ending == "crash":
            biller.close(os.environ["OPENAI_API_KEY"])
            shutil.copytree(job.folder, at_the_crash)

    def on_call():
        if len(biller.charges) == last_call:
            loop.call_soon_threadsafe(cut_short)

    biller.on_call = on_call
    with suppress(asyncio.CancelledError):
        await playing
    biller.on_call = lambda: None
    if at_the_crash.exists():
        shutil.rmtree(job.folder)
        at_the_crash.rename(job.folder)


def seeds_on_file(folder):
    """Of every reply in the folder's run files and journals."""
    files = [*folder.glob("*.jsonl"), *folder.glob("*.ndjson")]
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    return {line["seed"] for line in lines if "reply" in line}


async def check_promise(job, biller, sittings, monkeypatch):
    await job.prepare()
    budget = 0.0
    keys = set()
    all_counted = set(biller.behaviours) <= {"short", "long", "too long", "overloaded"}
    for extra_budget, ending, calls in [*sittings, (PLENTY, "plays on", 0)]:
        budget += extra_budget
        already_on_file = seeds_on_file(job.folder)
        # An interrupted call may reach the server late, so each sitting has a key of its own.
        key = f"sk-sitting-with-{budget}"
        keys.add(key)
        monkeypatch.setenv("OPENAI_API_KEY", key)
        if ending == "plays on":
            finished = await job.play(budget)
        else:
            all_counted = False
            await play_until_cut_short(job, budget, biller, calls, ending)
        charges = [charge for charge in biller.charges if charge.key == key]
        shown = job.bill()

        assert biller.dollars <= 1.1 * budget + ROUNDING
        assert shown.dollars - ROUNDING <= biller.dollars <= shown.at_most + ROUNDING
        assert not shown.unpriced_calls
        if all_counted:
            assert shown.is_exact and shown.dollars == pytest.approx(biller.dollars)
        assert not already_on_file & {charge.seed for charge in charges}, "paid for twice"
        if ending == "plays on":
            whole = [charge.seed for charge in charges if charge.behaviour in WHOLE]
            assert len(whole) == len(set(whole)), "paid for twice"
            assert set(whole) <= seeds_on_file(job.folder), "a paid reply was thrown away"
            assert finished or shown.at_most + 2 * CEILING > budget, "stopped with money left"
    assert finished and shown.dollars > 0
    # A call under any other key would have escaped the checks of its sitting.
    assert {charge.key for charge in biller.charges} <= keys


behaviours = st.builds(
    lambda accepted, others: (accepted, *others),
    st.sampled_from(ACCEPTED),
    st.lists(st.sampled_from((*WHOLE, *BROKEN)), max_size=2),
)
sittings = st.lists(
    st.tuples(
        st.floats(CEILING / 2, 10 * CEILING),
        st.sampled_from(["plays on", "interrupted", "crash"]),
        st.integers(1, 8),
    ),
    min_size=1,
    max_size=2,
)
"""Each adds to the budget, and may be cut short after so many calls."""


def with_a_hard_case_for_each_job(test):
    """Few draws are made, so no job is left to chance."""
    hard_behaviours = ("long", "cut", "cut after counts", "uncounted long", "too long")
    hard_sittings = [(0.09, "plays on", 0), (0.1, "crash", 3), (0.05, "plays on", 0)]
    for job_type in JOBS:
        case = example(
            job_type=job_type, seats=6, behaviours=hard_behaviours, sittings=hard_sittings
        )
        test = case(test)
    return test


@settings(
    max_examples=12,
    phases=[Phase.explicit, Phase.generate],  # shrinking would take minutes
    suppress_health_check=[HealthCheck.function_scoped_fixture],
    report_multiple_bugs=False,
)
@given(
    job_type=st.sampled_from(JOBS),
    seats=st.integers(2, 16),
    behaviours=behaviours,
    sittings=sittings,
)
@with_a_hard_case_for_each_job
def test_spending_stays_within_the_budget_and_is_shown_as_billed(
    provider, scheduler, tmp_path_factory, monkeypatch, job_type, seats, behaviours, sittings
):
    folder = tmp_path_factory.mktemp("job") / "out"
    folder.mkdir()
    job = job_type(folder, seats, scheduler)
    with Provider() as server:
        server.script = biller = Biller(behaviours)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        asyncio.run(check_promise(job, biller, sittings, monkeypatch))


def with_seats(job_type, seat):
    """Return a kind of job whose seats all have these settings."""

    class Job(job_type):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.market["seats"] = [seat | {"count": self.seats}]

        def design(self):
            return self.market | {"repeats": 2}

    return Job


@settings(
    max_examples=6,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
    report_multiple_bugs=False,
)
@given(
    job_type=st.sampled_from([RunJob, ForkJob, StudyJob, ClusterJob]),
    seat=st.sampled_from(list(SEATS)),
    turns=st.lists(st.sampled_from(TURNS), max_size=3),
    budget=st.floats(CEILING, 10 * CEILING),
)
@example(job_type=RunJob, seat="flex", turns=["dear"] * 6, budget=0.06)
@example(job_type=ClusterJob, seat="flex summaries", turns=["turned away", "dear"], budget=0.1)
@example(job_type=StudyJob, seat="claude", turns=["dear", "cut", "turned away"], budget=0.1)
def test_it_holds_whether_or_not_a_discount_is_granted(
    provider, scheduler, tmp_path_factory, monkeypatch, job_type, seat, turns, budget
):
    """A flex call may be billed in the standard tier, and a cached prompt at a premium."""

    async def check(job, biller):
        await job.prepare()
        for total in (budget, PLENTY):
            finished = await job.play(total)
            shown = job.bill()
            assert biller.dollars <= 1.1 * total + ROUNDING
            assert shown.dollars - ROUNDING <= biller.dollars <= shown.at_most + ROUNDING
            assert not shown.unpriced_calls
            if "cut" not in turns:
                assert shown.is_exact and shown.dollars == pytest.approx(biller.dollars)
            assert finished or shown.at_most + 2 * CEILING > total, "stopped with money left"
        assert finished and shown.dollars > 0

    folder = tmp_path_factory.mktemp("job") / "out"
    folder.mkdir()
    job = with_seats(job_type, SEATS[seat])(folder, 6, scheduler)
    with Provider() as server:
        server.script = biller = DiscountBiller([*turns, "cheap"])
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        asyncio.run(check(job, biller))
