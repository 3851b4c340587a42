"""Short, stable fingerprints of plain data."""

from hashlib import sha256

import msgspec


def digest(*parts: object) -> str:
    encoded = msgspec.json.encode(parts, enc_hook=str, order="deterministic")
    return sha256(encoded).hexdigest()[:16]
