import pytest

from tfci.util.errors import is_transient


@pytest.mark.parametrize(
    ("complaint", "may_pass"),
    [
        ("EOF", True),
        ("read: connection reset by peer", True),
        ("http: server closed idle connection", True),
        ("net/http: HTTP/1.x transport connection broken", True),
        ("http2: client connection lost", True),
        ("write: broken pipe", True),
        ("connect: connection refused", False),
        ("unauthorized: authentication required", False),
    ],
)
def test_a_dropped_connection_is_transient_whenever_it_drops(complaint, may_pass):
    assert is_transient(f'Get "http://127.0.0.1:5000/v2/": {complaint}') is may_pass
