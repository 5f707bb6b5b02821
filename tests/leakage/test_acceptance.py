"""One acceptance is for one function."""

from pathlib import Path

import pytest

from ctlab.harness.build import Build
from ctlab.harness.records import Assumption, Finding
from ctlab.harness.subjects.resolve import resolve_subject
from ctlab.harness.toolchain import Toolchain
from ctlab.impls.errors import UsageError
from ctlab.leakage.acceptance import Acceptances

IN_A, ALSO_IN_A, IN_B = (
    Finding("branch", file, line, "step") for file, line in (("a.c", 3), ("a.c", 5), ("b.c", 3))
)


@pytest.fixture
def accepting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(*keys):
        Path("a.c").touch()
        Path("b.c").touch()
        table = '[[accept]]\nfunction = "step"\nkind = "branch"\nreason = "Public"\n'
        tables = "".join(f"{table}{each}\n" for each in keys)
        Path("subject.toml").write_text(f'schema = 1\nfile = "a.c"\n{tables}')
        return Acceptances(Build(resolve_subject("subject.toml"), Toolchain()), "subject")

    return read


def test_findings_in_one_function_leave_no_gap(accepting):
    acceptances = accepting("")
    assert acceptances.gaps([IN_A, ALSO_IN_A]) == []
    assert acceptances.assumptions([IN_A, ALSO_IN_A]) == [
        Assumption("acceptance", "Accepted: branch in step (Public).")
    ]
    assert acceptances.assumptions([]) == []


def test_two_functions_of_one_name_leave_a_gap(accepting):
    (gap,) = accepting("").gaps([IN_B, IN_A])
    assert (gap.kind, gap.place, gap.function) == ("acceptance", "a.c:3", "step")
    assert "in a.c and b.c" in gap.detail
    assert "`file`" in gap.remedy


def test_a_file_narrows_it(accepting):
    acceptances = accepting('file = "a.c"')
    assert [acceptances.mark(each).status for each in (IN_A, IN_B)] == ["accepted", "found"]
    assert acceptances.gaps([IN_A, IN_B]) == []
    assert acceptances.stale([IN_B]) == ["branch in step of a.c"]


def test_each_function_may_have_its_own(accepting):
    acceptances = accepting("", 'file = "b.c"')
    assert acceptances.gaps([IN_A, IN_B]) == []
    assert len(acceptances.assumptions([IN_A, IN_B])) == 2


def test_the_file_must_exist(accepting):
    with pytest.raises(UsageError, match=r"nothing matches 'c\.c'"):
        accepting('file = "c.c"')
