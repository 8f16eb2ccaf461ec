import psycopg
import pytest
import tally


@pytest.fixture
def database():
    """The job's PGHOST, PGPORT and PGUSER say where it is."""
    with psycopg.connect() as connection:
        tally.create_table(connection)
        yield connection
        connection.rollback()


def test_a_counter_adds_up(database):
    assert [tally.add(database, "builds", amount) for amount in (1, 2)] == [1, 3]


def test_counters_are_apart(database):
    assert (tally.add(database, "red"), tally.add(database, "green")) == (1, 1)


def test_a_pool_has_room_for_two():
    assert tally.pool_size() >= 2
