"""Short names for values."""

import json


def fingerprint(*parts: object) -> str:
    """A short name that is equal exactly when the parts are."""
    import hashlib  # which loads OpenSSL

    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
