"""Describes how each family of models is made to think, or not to, as families.toml lists it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from backends.thinking import FAMILIES_FILE, NAMED_MARKS, Marks, thinking_marks_in


@dataclass(frozen=True)
class Family:
    """One `[families.NAME]` table of families.toml. Each field is a key of that table."""

    marks: Marks
    """The texts that open and close its thinking, such as `<think>` and `</think>`."""
    signs: Sequence[str] = ()
    """A chat template belongs to this family if it contains all of these texts."""
    thinks: bool = False
    """Whether every member can think, even if its template does not show it."""
    switch: str = "enable_thinking"
    """The template's variable that turns thinking on."""
    efforts: Mapping[str, str] = field(default_factory=dict)
    """The `reasoning_effort` to give the template for each value of the `reasoning` setting."""
    needs_instructions: bool = False
    """Whether it is told to think by a default system prompt, which ours would displace."""
    padding: str = ""
    """The white space that follows the opening mark."""
    thought_end: str = ""
    """The start of the closing mark, if the model writes only that and the rest is forced."""
    no_thinking: str = ""
    """How a reply without thinking begins, if not with the two marks and nothing between them."""
    answer_opening: str = ""
    """A mark that is forced between the thinking and the answer, such as `<response>`."""
    answer_closing: str = ""
    """A mark that ends the answer, although it is not an end-of-generation token."""
    control_texts: Sequence[str] = ()
    """Tokens that llama.cpp treats as text, though a message that quoted one would break a turn."""

    @property
    def start_with_thinking(self) -> str:
        """The text that a reply is started with to make the model think."""
        return self.marks.opening + self.padding

    @property
    def end_of_thinking(self) -> str:
        """The text between thinking that a reply is started with, and its answer."""
        # A family that pads its opening mark with a newline leaves a blank line before the answer.
        return self.padding + self.marks.closing + 2 * self.padding + self.answer_opening

    @property
    def start_without_thinking(self) -> str:
        """The text that a reply is started with to make a thinking model answer at once."""
        return self.no_thinking or self.marks.opening + self.marks.closing + self.answer_opening


def _load_families() -> list[Family]:
    families = []
    for table in FAMILIES_FILE["families"].values():
        # The table refers to its marks by name.
        fields = table | {"marks": NAMED_MARKS[table["marks"]]}
        families.append(Family(**fields))
    return families


FAMILIES = _load_families()


def family_of(chat_template: str) -> Family:
    """Return the first listed family whose signs are all in the template.

    Any other template gets a default family, with the marks that it contains or else `<think>`.
    """
    for family in FAMILIES:
        if all(sign in chat_template for sign in family.signs):
            return family
    return Family(thinking_marks_in(chat_template) or NAMED_MARKS["think"])
