from backends.local.child import ParentLink

link = ParentLink()  # before the import below, which prints and can be slow

from backends.local.worker.server import Server  # noqa: E402

Server(link).serve()
