"""What the Python programs share: where the database is, and how a step is run and printed."""
import os
import sys
import traceback

ENGINE, HOST, PORT, NAME, USER, PASSWORD = (os.environ["DB_" + key] for key in "ENGINE HOST PORT NAME USER PASSWORD".split())
POSTGRES, MYSQL, MARIADB = ENGINE == "postgres", ENGINE == "mysql", ENGINE == "mariadb"
failed = False

if MARIADB:  # conda-forge's mysqlclient lacks the way of logging in that MariaDB asks for
    import pymysql
    pymysql.install_as_MySQLdb()


def step(work, name=None):
    """Runs a function at once and prints its result. After a failure the other steps still run."""
    global failed
    name = name or work.__name__
    try:
        print(f"{name}: {work()!r}".replace(NAME, "DATABASE"))
    except Exception:
        failed = True
        print(f"{name}: failed")
        print(name, traceback.format_exc(limit=0, chain=False).splitlines()[0], file=sys.stderr)


def steps(**works):
    for name, work in works.items():
        step(work, name)


def only(condition):
    """Is step, for something that not every server has."""
    return step if condition else lambda work: None


def masked(email):
    """Checks the address of member 1, and gives the same answer on both routes."""
    assert email.startswith("anon_" if os.environ["MASKED"] == "1" else "zq7"), email
    return "as it should be"


def finish():
    print("failed" if failed else "ok")
