"""Run the command line in this process."""

import json
import shlex

from click.testing import CliRunner

from obverse.cli.app import obverse

COIN = "coin --heads 7 --tails 3"
TABLES = {
    "visits.csv": (
        "variant,converted,day\nold,yes,2024-05-01\nold,no,2024-05-01\nold,no,2024-05-02\n"
        "new,yes,2024-05-01\nnew,NA,2024-05-02\nnew,yes,2024-05-02\n"
    ),
    "kicks.csv": "corps,deaths,years\na,5,150\nb,25,450\na,7,250\n",
    "rats.csv": "y,K\n0,20\n4,19\n9,24\n",
    "survey.csv": "region,answer\nn,None\nn,Some\nn,Some\ns,Lots\ns,None\n",
    "rolls.txt": "3 1 6 6 10 2\n",
}


def write_tables(folder):
    for name, text in TABLES.items():
        (folder / name).write_text(text)


def run(line, stdin=None):
    return CliRunner().invoke(obverse, shlex.split(line), stdin, catch_exceptions=False)


def strict(text):
    def refuse(token):
        raise AssertionError(f"{token} is not JSON")

    return json.loads(text, parse_constant=refuse)


def answer(line, status=0, stdin=None):
    result = run(f"{line} --json", stdin)
    assert result.exit_code == status, result.output
    return strict(result.stdout)


def words(text):
    """Text without its line breaks and padding."""
    return " ".join(text.split())
