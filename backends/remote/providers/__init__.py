"""One module for each maker's API. Its name is the scheme in `scheme:model`, and it defines
`PROVIDER`.
"""

from typing import TYPE_CHECKING

from backends.registry import Registry

if TYPE_CHECKING:
    from backends.remote.provider import Provider

PROVIDERS: "Registry[Provider]" = Registry(__name__, "PROVIDER")
