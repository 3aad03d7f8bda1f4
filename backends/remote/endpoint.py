"""Where a model's requests go, and which key, if any, may go with them."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from backends.catalogue import Entry
from backends.protocol import BackendError, ModelSpec

ADDRESSES = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
}
KEY_VARIABLES = {"openai": ("OPENAI_API_KEY",), "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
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

    def check_key(self) -> None:
        if self.key_variable is None:
            return
        if self.needs_trust and any(self.key_variable in names for names in KEY_VARIABLES.values()):
            raise BackendError(
                f"{self.key_variable} is not sent to {self.host}. Set {ADDRESSES[self.scheme][0]} to that address, "
                "or put that server's key in a variable of its own and name it with api_key_env."
            )
        if not self.key:
            raise BackendError(f"{self.host} needs a key. Set the environment variable {self.key_variable}.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise BackendError(f"{self.key_variable} holds characters that no key has. Set it again.")

    def scrub(self, text: str) -> str:
        """Servers echo keys in their errors. Dummy keys such as `x` are too short to replace safely."""
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text

    def scrub_error(self, text: str) -> str:
        """Errors also quote the start of a key, with the rest masked."""
        text = self.scrub(text)
        return re.sub(rf"{re.escape(self.key[:6])}\S*", "[key]", text) if len(self.key) >= SHORTEST_SECRET else text


def endpoint_for(spec: ModelSpec, entry: Entry) -> Endpoint:
    variable, default = ADDRESSES[entry.scheme]
    own = (os.environ.get(variable, "").strip() or default).rstrip("/")
    url = (spec.base_url or own).rstrip("/")
    key_variable = spec.api_key_env
    if key_variable is None and url == own:
        names = KEY_VARIABLES[entry.scheme]
        required = names[-1] if spec.base_url is None or url == default else None
        key_variable = next((name for name in names if os.environ.get(name, "").strip()), required)
    return Endpoint(entry.scheme, url, url == own, key_variable, os.environ.get(key_variable or "", "").strip())
