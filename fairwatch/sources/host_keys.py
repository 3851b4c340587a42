"""An SFTP server is trusted only if SSH already knows its key."""

from pathlib import Path

from paramiko import HostKeys, MissingHostKeyPolicy, PKey, SSHClient

from fairwatch.domain.errors import SourceError


class KnownHostsOnly(MissingHostKeyPolicy):  # type: ignore[misc]
    """fsspec loads no keys, so this is asked about every server, before any password is sent."""

    def missing_host_key(self, client: SSHClient, hostname: str, key: PKey) -> None:
        file = Path.home() / ".ssh/known_hosts"
        if not HostKeys(str(file) if file.exists() else None).check(hostname, key):
            client.close()
            raise SourceError(
                f"the key of {hostname} is not in ~/.ssh/known_hosts. If {key.fingerprint} is "
                "that server's fingerprint, add its keys there with `ssh-keyscan`."
            )
