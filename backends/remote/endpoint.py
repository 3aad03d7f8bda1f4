"""The address that a model's requests go to, and the key, if any, that goes with them."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from backends.model_spec import MIN_SECRET_LENGTH

QUOTED_KEY_PREFIX_LENGTH = 6


@dataclass(frozen=True)
class Endpoint:
    """A server's address, and the key to send to it."""

    scheme: str
    """The provider whose API the server speaks, as in `openai:MODEL`."""
    url: str
    is_default_address: bool
    """Whether `url` is where a seat with no `base_url` would go.

    That is the address in a variable such as OPENAI_BASE_URL, or else the official one.
    """
    key_variable: str | None
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        """The host and port, without any login that the URL holds."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_loopback(self) -> bool:
        hostname = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(hostname).is_loopback
        except ValueError:
            return hostname == "localhost"

    def hide_key(self, text: str) -> str:
        """Replace the key with `[key]` in text from the server, which may have echoed it."""
        if len(self.key) < MIN_SECRET_LENGTH:
            return text
        return text.replace(self.key, "[key]")

    def hide_key_in_error(self, text: str) -> str:
        """Hide the key, and also the partly masked form that errors quote, such as `sk-abc***`."""
        if len(self.key) < MIN_SECRET_LENGTH:
            return text
        prefix = re.escape(self.key[:QUOTED_KEY_PREFIX_LENGTH])
        return re.sub(rf"{prefix}\S*", "[key]", self.hide_key(text))
