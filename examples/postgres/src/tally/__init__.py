"""Named counters in PostgreSQL."""

import sys

import psycopg

if sys.version_info >= (3, 13):
    from os import process_cpu_count as cpu_count
else:
    from os import cpu_count


def create_table(database: psycopg.Connection) -> None:
    database.execute("CREATE TABLE IF NOT EXISTS counters (name text PRIMARY KEY, count bigint)")


def add(database: psycopg.Connection, name: str, amount: int = 1) -> int:
    """Returns the new count."""
    upsert = """
        INSERT INTO counters VALUES (%s, %s)
        ON CONFLICT (name) DO UPDATE SET count = counters.count + excluded.count
        RETURNING count
    """
    ((count,),) = database.execute(upsert, (name, amount))
    return int(count)


def pool_size() -> int:
    return 2 * (cpu_count() or 1)
