"""Starts a worker process. The parent runs it as `python -m backends.local.worker`."""

from backends.local.child import ParentLink
from backends.local.worker.matmul import replace_llama_kernels

# Both must come before llama.cpp is imported. The link keeps what llama.cpp prints off the pipe to
# the parent, and notices if the parent dies during the slow import. The import also binds the
# matrix kernels, so ours must be loaded by then.
link = ParentLink()
replace_llama_kernels()

from backends.local.worker.server import Server  # noqa: E402

Server(link).serve()
