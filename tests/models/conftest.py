from types import SimpleNamespace

import pytest

from tests.models.builders import EVERY_KIND, TRAINING, applicants, people_of, train, workspace_of


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """One version of every trained kind, and the people that they learned from."""
    workspace = workspace_of(tmp_path_factory.mktemp("study"), TRAINING + EVERY_KIND)
    columns, outcome = applicants(4000)
    people = people_of(workspace, columns, outcome=outcome)
    versions = train(workspace, people)
    return SimpleNamespace(
        workspace=workspace,
        columns=columns,
        people=people,
        versions=versions,
        fitted={version.name: version for version in versions},
        female=people.groups["gender"].holds("female"),
        male=people.groups["gender"].holds("male"),
    )
