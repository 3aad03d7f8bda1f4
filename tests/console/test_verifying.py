"""The key that verifies a package, on a study's results."""

from backends.pool import ModelPool
from market.study.design import load_study
from market.study.folder import StudyFolder
from spirits_tui.console.screens.study.screen import StudyScreen
from spirits_tui.runtime.executors.this_machine import ThisMachine
from spirits_tui.runtime.study_progress import StudyProgress
from tests.support.altering import mend_checksums, replace_once
from tests.support.console import console, see, until
from tests.support.studies import study_file

TOP = 'repeats = 1\nperiods = 4\nexhibits.one.table = "runs"'


async def test_v_verifies_what_p_packed(tmp_path):
    study = load_study(study_file(tmp_path, {"trend": "2xrule:trend"}, TOP))
    progress = StudyProgress(StudyFolder(study, tmp_path / "out"), ThisMachine(ModelPool(), 1))
    async with console(lambda: StudyScreen(progress)).run_test(size=(100, 30)) as pilot:
        await see(pilot, "Mean price")
        await pilot.press("v", "enter")
        await see(pilot, "There is no package")
        await pilot.press("escape", "p", "enter")
        await until(pilot, (tmp_path / "out-package").exists)
        await pilot.press("v", "enter")
        await see(pilot, "Passed", "4  prices")

        replace_once(tmp_path / "out-package/exhibits/one.md", "trend", "[b]old")
        mend_checksums(tmp_path / "out-package")
        await pilot.press("escape", "v", "enter")
        await see(pilot, "FAILED. exhibits/one.md", "[b]old")
