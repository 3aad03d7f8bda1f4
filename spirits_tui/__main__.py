"""The entry point of the `spirits` command."""

import sys

# The same as `cli.common.INTERRUPTED`, which cannot be used if Ctrl+C interrupts its import.
INTERRUPTED = 130


def main() -> None:
    """Import and run the command. Ctrl+C ends it without a traceback, even during the imports."""
    try:
        from spirits_tui.startup import importing

        with importing():
            from spirits_tui import cli
        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
