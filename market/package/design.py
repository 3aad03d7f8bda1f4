"""Writes a package's `design` folder: study files, prompts, seats' code and a class's terms."""

import hashlib
import json
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from market.classroom.journal import Joined, Opened, read_journal
from market.classroom.views import Block
from market.classroom.welcome import welcome
from market.data.class_files import JOURNAL
from market.errors import InputError
from market.files import read_bytes
from market.package.contents import Contents, path_key
from market.package.data_files import write_csv
from market.package.manifest import Omission
from market.package.restricted import FETCH_COMMAND, WHY_RESTRICTED
from market.package.scrubber import Scrubber
from market.prompts.templates import SUFFIX
from market.record.entries import Attempt, ToolCalled
from market.record.state import RunState
from market.seats.kinds.python import PythonSettings
from market.seats.kinds.standin import StandInSettings
from market.seats.pinned import MAX_SEAT_FILE_BYTES
from market.seats.stand_in.file import parse
from market.seats.tools.setting import functions_named_by
from market.study.journal import Sitting
from market.text import fingerprint, slug

DESIGN_FOLDER = "design"
HASH_LENGTH = 8


class Design:
    """Collects the design from runs that are already clean, and from what lay beside them."""

    def __init__(self, package: Path, scrubber: Scrubber) -> None:
        self._package = package
        self._scrubber = scrubber
        self.omissions: list[Omission] = []
        self.studies: list[tuple[str, str]] = []
        """Each study file in the package, with the command that plays it."""
        self.classes: list[tuple[str, int]] = []
        """Each class's folder in the package, with the number of people who joined."""
        self.code_files: dict[str, str] = {}
        """The files of Python seats and tools, by their hash."""
        self.has_imports_left_out = False
        self.prompt_files: set[str] = set()
        self._prompt_uses: dict[tuple[str, str, str, str], None] = {}

    def add_run(self, state: RunState) -> None:
        """Write whichever of the run's prompts and code have not been written yet."""
        self._add_code(state)
        has_people = any(settings.human_seats for settings in state.settings_history)
        templates_folder = self._add_templates(state) if has_people else ""
        for number, seat in state.seats.items():
            for period in seat.attempts:
                replies = seat.replies_in(period)
                if replies and replies[0].messages:
                    templates_folder = templates_folder or self._add_templates(state)
                    model = state.settings_in(period).seat(number).model
                    use = (state.group, model, self._add_prompt(replies[0]), templates_folder)
                    self._prompt_uses[use] = None

    def finish(self) -> None:
        if self._prompt_uses:
            path = self._package / DESIGN_FOLDER / "prompts" / "index.csv"
            write_csv(path, ("group", "model", "first_request", "templates"), self._prompt_uses)
        if self.has_imports_left_out:
            self.omissions.append(
                Omission(
                    what="The modules that Python seats import from their own folders",
                    why="A run file keeps only their hashes, since such a module may hold a key.",
                )
            )

    def add_study(self, sittings: Sequence[Sitting], text: str) -> None:
        """Write a study's file, of which `text` is the latest version."""
        number = f"-{len(self.studies) + 1}" if self.studies else ""
        name = self._write(f"study{number}.toml", self._scrubber.clean(text))
        flags = [self._scrubber.clean(flag) for flag in sittings[-1].origin.flags]
        file_name = PurePosixPath(name).name
        self.studies.append((name, shlex.join(["spirits", "study", file_name, *flags])))

    def add_class(self, folder: Path) -> None:
        """Write what a class's people read and were offered. Its tokens and links stay out."""
        entries, _ = read_journal(folder / JOURNAL)
        if not entries or not isinstance(entries[0], Opened):
            return
        header = entries[0]
        name = f"class-{len(self.classes) + 1}"
        page = welcome(header, {})
        paragraphs = [_block_text(block) for block in page.instructions]
        for question in page.questions:
            choices = [f"- {choice.text}" for choice in question.choices]
            paragraphs.append("\n".join([question.text, *choices]))
        self._write(
            f"{name}/instructions.txt", self._scrubber.clean("\n\n".join(paragraphs) + "\n")
        )
        if header.terms.consent:
            self._write(f"{name}/consent.txt", self._scrubber.clean(header.terms.consent))

        terms = header.terms.model_dump(exclude={"consent", "completion_url", "outside_id"})
        terms["texts"] = {key: self._scrubber.clean(text) for key, text in terms["texts"].items()}
        terms["spare_seat"] = terms["spare_seat"] and self._scrubber.clean(terms["spare_seat"])
        self._write(f"{name}/terms.json", json.dumps(terms, indent=1, ensure_ascii=False) + "\n")
        people = {entry.person for entry in entries if isinstance(entry, Joined)}
        self.classes.append((f"{DESIGN_FOLDER}/{name}", len(people)))

    def add_stand_ins(self, contents: Contents) -> dict[str, str]:
        """Write each stand-in that holds only this package's runs. Return the files by hash."""
        files = {}
        for sha256, seat in contents.stand_ins.items():
            text = self._text_of_own_stand_in(seat, contents) if seat.file else None
            if text is not None:
                files[sha256] = self._write_at(self._scrubber.clean(seat.file), sha256, text)
            else:
                self.omissions.append(self._stand_in_omission(seat))
        return files

    def _text_of_own_stand_in(self, seat: StandInSettings, contents: Contents) -> str | None:
        try:
            content = read_bytes(seat.path, MAX_SEAT_FILE_BYTES)
            if hashlib.sha256(content).hexdigest() != seat.sha256:
                return None
            stand_in = parse(content, seat.file)
        except InputError:
            return None
        names = [stand_in.of, *(run.run for run in stand_in.runs)]
        names_nobody = all(self._scrubber.is_public_name(name) for name in names)
        is_own = all(path_key(run.prices) in contents.price_paths for run in stand_in.runs)
        return content.decode() if is_own and names_nobody else None

    def _stand_in_omission(self, seat: StandInSettings) -> Omission:
        what = f"The stand-in {self._scrubber.clean(seat.model)}, with SHA-256 {seat.sha256}"
        if not seat.file:
            why = f"It is fitted, on first use, to runs of the paper's authors. {WHY_RESTRICTED}"
            return Omission(what=what, why=why, commands=(FETCH_COMMAND,))
        return Omission(
            what=what,
            why="Its file holds the runs that it was fitted to. Those are not all in this package, "
            "or it names something private, or it has since been changed or moved. If they are the "
            "runs of the paper's authors, the first command fetches them.",
            commands=(FETCH_COMMAND, "spirits fit RUNS --out FILE"),
        )

    def _add_code(self, state: RunState) -> None:
        if state.sources.keys() <= self.code_files.keys():
            return
        files_by_hash: dict[str, str] = {}
        for settings in state.settings_history:
            files_by_hash |= {tool.sha256: tool.file for tool in functions_named_by(settings.seats)}
            for seat in settings.seats:
                if isinstance(seat, PythonSettings):
                    files_by_hash[seat.sha256] = seat.file
        for sha256, text in state.sources.items():
            if sha256 not in self.code_files:
                self.code_files[sha256] = self._write_at(
                    files_by_hash.get(sha256, ""), sha256, text
                )
                self.has_imports_left_out |= "\n# imports " in text

    def _add_templates(self, state: RunState) -> str:
        templates = state.header.templates
        folder = f"prompts/templates-{fingerprint(templates.model_dump(), length=HASH_LENGTH)}"
        if folder not in self.prompt_files:
            self.prompt_files.add(folder)
            for name, text in templates.texts.items():
                self._write(f"{folder}/{slug(name, 60)}{SUFFIX}", text)
            if templates.instructions:
                self._write(f"{folder}/own-instructions.txt", templates.instructions)
        return f"{DESIGN_FOLDER}/{folder}"

    def _add_prompt(self, request: Attempt | ToolCalled) -> str:
        """Write the first request with each system prompt, and return that request's file."""
        first_message = request.messages[0]
        system_prompt = first_message.content if first_message.role == "system" else ""
        name = f"prompts/request-{fingerprint(system_prompt, length=HASH_LENGTH)}.txt"
        if name not in self.prompt_files:
            self.prompt_files.add(name)
            parts = [f"===== {item.role} =====\n{item.content}\n" for item in request.messages]
            self._write(name, "\n".join(parts))
        return f"{DESIGN_FOLDER}/{name}"

    def _write_at(self, cleaned_path: str, sha256: str, text: str) -> str:
        """Write a seat's file where the run files say it is, if that place is safe and free."""
        parts = cleaned_path.split("/")
        is_safe = all(part and slug(part, 100) == part.lower().replace("_", "-") for part in parts)
        suffix = PurePosixPath(cleaned_path).suffix
        place = self._package / DESIGN_FOLDER / cleaned_path
        if is_safe and suffix in (".py", ".json") and not place.exists():
            return self._write(cleaned_path, text)
        suffix = ".json" if suffix == ".json" else ".py"
        return self._write(f"seats/{slug(sha256, 12)}{suffix}", text)

    def _write(self, name: str, text: str) -> str:
        path = self._package / DESIGN_FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return f"{DESIGN_FOLDER}/{name}"


def _block_text(block: Block) -> str:
    lines: Iterable[str] = [block.text]
    if block.kind == "list":
        lines = [f"- {item}" for item in block.items]
    elif block.kind == "table":
        lines = ["\t".join(row) for row in block.rows]
    return "\n".join(lines)
