"""Where a model's requests go, and which key, if any, may go with them."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    url: str
    configured: bool
    """Whether this is the address that the user's environment gives for the provider's own key."""
    key_variable: str | None
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_loopback(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    @property
    def needs_trust(self) -> bool:
        """A key would go to an address that only a file vouches for."""
        return self.key_variable is not None and not self.configured

    def scrub(self, text: str) -> str:
        """Servers echo keys in their errors.

        Dummy keys such as `x` are too short to replace safely.
        """
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text

    def scrub_error(self, text: str) -> str:
        """Errors also quote the start of a key, with the rest masked."""
        text = self.scrub(text)
        return (
            re.sub(rf"{re.escape(self.key[:6])}\S*", "[key]", text)
            if len(self.key) >= SHORTEST_SECRET
            else text
        )
