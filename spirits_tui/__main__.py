"""Starts the `spirits` command."""

import sys

INTERRUPTED = 130


def main() -> None:
    try:
        from spirits_tui.startup import importing

        with importing():
            from spirits_tui import cli
        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
