from backends.local.child import ParentLink
from backends.local.worker.matmul import replace_llama_kernels

# Both must come before llama.cpp is imported, which prints, can be slow, and binds its kernels.
link = ParentLink()
replace_llama_kernels()

from backends.local.worker.server import Server  # noqa: E402

Server(link).serve()
