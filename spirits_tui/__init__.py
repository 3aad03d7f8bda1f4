"""The `spirits` command and its console. The public Python API is `spirits_tui.api`."""
