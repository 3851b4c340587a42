"""An SFTP server is trusted only if SSH already knows its key."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from asyncssh.known_hosts import SSHKnownHosts
from paramiko import MissingHostKeyPolicy, PKey, SSHClient, Transport

from fairwatch.domain.errors import SourceError

FILES = "~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"


class KnownHostsOnly(MissingHostKeyPolicy):  # type: ignore[misc]
    """fsspec loads no keys, so this is asked about every server, before any password is sent.

    asyncssh reads the files. paramiko's own reader knows no patterns, markers or second keys.
    """

    def __init__(self, host: str, port: int | None) -> None:
        known = SSHKnownHosts()
        for path in filter(Path.exists, (Path(name).expanduser() for name in FILES)):
            for line in path.read_text("utf-8", errors="replace").splitlines():
                with suppress(ValueError):  # OpenSSH too passes over a line that it cannot read.
                    known.load(line)
        self._trusted, _authorities, self._revoked, *_ = known.match(
            host, "", None if port == 22 else port
        )

    def transport(self, *arguments: Any, **options: Any) -> Transport:
        """It asks the server first for the kinds of key that are known."""
        transport, kinds = Transport(*arguments, **options), self._kinds()
        security = transport.get_security_options()
        security.key_types = sorted(security.key_types, key=lambda kind: kind not in kinds)
        return transport

    def missing_host_key(self, client: SSHClient, hostname: str, key: PKey) -> None:
        if any(key.asbytes() == each.public_data for each in self._revoked):
            fault = f"the key of {hostname} is marked as revoked in known_hosts."
        elif any(key.asbytes() == each.public_data for each in self._trusted):
            return
        elif self._trusted:
            fault = (
                f"the key of {hostname} has changed: {key.fingerprint} is not the one in "
                "known_hosts. Someone may be posing as the server. Ask its owner before you "
                "replace the key."
            )
        else:
            fault = (
                f"the key of {hostname} is not in ~/.ssh/known_hosts. If {key.fingerprint} is "
                "that server's fingerprint, add its keys there with `ssh-keyscan`."
            )
        client.close()
        raise SourceError(fault)

    def _kinds(self) -> set[str]:
        return {kind.decode() for key in self._trusted for kind in key.sig_algorithms}
