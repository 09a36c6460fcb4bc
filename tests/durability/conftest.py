"""A database for each test. TEST_POSTGRES_URL names a server on which the tests may create their own."""

import os
from importlib.util import find_spec
from uuid import uuid4

import pytest

from support.needs import need


@pytest.fixture
def postgres(monkeypatch):
    server = os.environ.get("TEST_POSTGRES_URL")
    need(server and find_spec("psycopg"), "needs TEST_POSTGRES_URL and the postgres extra")
    import psycopg

    name = f"graphtutor_{uuid4().hex}"
    url = psycopg.conninfo.make_conninfo(server, dbname=name)
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        monkeypatch.setenv("GRAPHTUTOR_POSTGRES_URL", url)
        yield url
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["SQLite", "Postgres"])
def database(request):
    if request.param == "Postgres":
        request.getfixturevalue("postgres")
    return request.param
