"""The helpers that start the servers of other tests."""

import socket

import pytest
from support.servers import free_port, listens, running


def test_a_free_port_is_kept_until_a_server_takes_it():
    port = free_port()
    with socket.socket() as client, pytest.raises(OSError, match="in use"):
        client.bind(("127.0.0.1", port))
    assert not listens(port)
    with socket.create_server(("127.0.0.1", port)):
        assert listens(port)


def test_a_server_that_does_not_start_shows_what_it_printed():
    with (
        pytest.raises(pytest.fail.Exception, match="did not start:\nno such option"),
        running(["sh", "-c", "echo no such option >&2; exit 1"], free_port()),
    ):
        pass
