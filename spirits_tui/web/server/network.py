"""Where a class listens, and the address at which people reach it."""

import errno
import ipaddress
import resource
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from market.errors import InputError
from spirits_tui.web.server.limits import MAX_CONNECTIONS

LOOPBACK = "127.0.0.1"
EVERY_INTERFACE = "0.0.0.0"
DEFAULT_PORTS = range(8400, 8420)
BACKLOG = 2048
FILES_BESIDE_CONNECTIONS = 2200
"""Room for the run files, their copies for the disk's threads, and the models."""
VIRTUAL_INTERFACES = (
    *("docker", "br-", "veth", "virbr", "vbox", "vmnet", "lxc", "lxd", "cni", "podman"),
    *("tun", "tap", "utun", "wg", "ppp", "tailscale", "zt"),
)
"""The beginnings of the names of containers' and VPNs' interfaces, which no phone can reach."""


@dataclass(frozen=True)
class Network:
    """The flags of `spirits host` that say where to listen. By default, on loopback alone."""

    lan: bool = False
    address: str | None = None
    port: int | None = None
    """With `None` or 0, a class keeps its last port. A new one takes 8400 or so, or with 0 any."""
    url: str | None = None
    """The address to show instead, which a reverse proxy leads here."""

    def __post_init__(self) -> None:
        if self.lan and self.address:
            raise InputError("Give --lan or --address, not both. --lan is --address 0.0.0.0.")
        try:
            ipaddress.ip_address(self.listens_on)
        except ValueError:
            raise InputError(
                f"--address {self.address} is no IP address. Give one of this computer's, such as "
                "192.168.1.20. A port goes in --port, and a name or a proxy's address in --url."
            ) from None
        if self.url is not None and not _is_plain_web_address(self.url):
            raise InputError(
                f"--url {self.url} cannot be joined at. Give a whole address with no ? or #, such "
                "as https://example.org/class/."
            )

    @property
    def listens_on(self) -> str:
        if self.lan:
            return EVERY_INTERFACE
        if self.address is None or self.address == "localhost":
            return LOOPBACK
        return self.address.strip("[]")

    @property
    def is_this_computer_only(self) -> bool:
        return ipaddress.ip_address(self.listens_on).is_loopback and not self.url

    def join_urls(self, port: int) -> list[str]:
        """Return the addresses at which people may reach the class, the likeliest first."""
        if self.url:
            return [self.url.rstrip("/") + "/"]
        hosts = [self.listens_on]
        if ipaddress.ip_address(self.listens_on).is_unspecified:
            hosts = lan_addresses()
        if not hosts:
            raise InputError(
                "This computer is on no network, so no phone could reach it. Connect it to Wi-Fi "
                "or start a hotspot, and try again."
            )
        return [_url(host, port) for host in hosts]

    def listen(self, last_port: int | None) -> socket.socket:
        """Return a listening socket. `last_port` is where the class's open pages expect it."""
        wanted_port = self.port or last_port
        ports = [wanted_port] if wanted_port else [0]
        if self.port is None and not last_port:
            ports = [*DEFAULT_PORTS, 0]

        for port in ports:
            try:
                return _listening_socket(self.listens_on, port)
            except OSError as error:
                failure = error
                if error.errno != errno.EADDRINUSE:
                    break
        raise InputError(self._explain(failure, port))

    def _explain(self, error: OSError, port: int) -> str:
        if error.errno == errno.EADDRINUSE:
            return (
                f"Another program is using port {port}. Quit it, or choose another --port, to "
                "which everyone must then come."
            )
        if error.errno == errno.EADDRNOTAVAIL:
            choices = ", ".join([*lan_addresses(), LOOPBACK])
            return f"{self.listens_on} is not an address of this computer, which has {choices}."
        return (
            f"Cannot listen on port {port} of {self.listens_on}: {error.strerror}. Choose a "
            "--port from 1024 up."
        )


def lan_addresses() -> list[str]:
    """Return this computer's IPv4 addresses, those that a phone is likeliest to reach first."""
    statistics = psutil.net_if_stats()
    ranked = []
    for interface, addresses in psutil.net_if_addrs().items():
        if interface in statistics and not statistics[interface].isup:
            continue
        for entry in addresses:
            if entry.family != socket.AF_INET:
                continue
            address = ipaddress.ip_address(entry.address)
            if not address.is_loopback:
                is_virtual = interface.startswith(VIRTUAL_INTERFACES)
                ranked.append((is_virtual, address.is_link_local, not address.is_private, address))
    return [str(address) for *_, address in sorted(ranked)]


def allow_many_connections() -> int:
    """Raise this process's limit on open files, and return how many connections it leaves room for.

    macOS starts a process with 256 files, which 50 phones would use up.
    """
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + FILES_BESIDE_CONNECTIONS
    if allowed == resource.RLIM_INFINITY or allowed >= wanted:
        return MAX_CONNECTIONS
    if ceiling != resource.RLIM_INFINITY:
        wanted = min(wanted, ceiling)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
        allowed = wanted
    return max(allowed - FILES_BESIDE_CONNECTIONS, allowed // 2)


def _listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    is_dual = family == socket.AF_INET6 and ipaddress.ip_address(host).is_unspecified
    listener = socket.create_server(
        (host, port), family=family, backlog=BACKLOG, dualstack_ipv6=is_dual
    )
    # Connections inherit this. Without it, a second small message waits 40 ms for the first's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _is_plain_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_plain = url.isprintable() and not any(character in url for character in "?# ")
    return (
        parts.scheme in ("http", "https") and bool(parts.hostname) and is_plain and len(url) < 500
    )
