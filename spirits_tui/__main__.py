"""Starts the `spirits` command."""

from spirits_tui.startup import importing


def main() -> None:
    with importing():
        from spirits_tui import cli
    cli.main()


if __name__ == "__main__":
    main()
