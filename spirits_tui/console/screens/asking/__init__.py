"""The screens that go back to one answer of one seat: to question it, or to draw it again."""
