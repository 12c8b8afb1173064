import subprocess

import pytest

from nightfold.integrations.projects import project_at


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    author = ["-c", "user.name=Emma", "-c", "user.email=emma@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path):
    return lambda path: project_at(tmp_path / path, tmp_path / "data")


def test_subfolders_and_worktrees_are_the_repositorys(tmp_path, project):
    shop = tmp_path / "shop"
    git(shop, "init")
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "../fix-tax")
    git(shop / "vendor/icons", "init")
    paths = "fix-tax/src", "shop/src/cart", "shop", "shop/vendor/icons", "notes"
    assert list(map(project, paths)) == ["shop", "shop", "shop", "icons", "notes"]


def test_namesakes_are_apart_unless_they_have_one_origin(tmp_path, project):
    for path in "a/api", "b/api", "c/api":
        git(tmp_path / path, "init")
    assert (project("a/api"), project("b/api")) == ("api", "api-2")
    git(tmp_path / "b/api", "remote", "add", "origin", "git@example.invalid:team/api.git")
    git(tmp_path / "c/api", "remote", "add", "origin", "https://emma@example.invalid/team/api")
    assert (project("b/api"), project("c/api"), project("a/api")) == ("api-2", "api-2", "api")
    assert "api" not in (tmp_path / "data/projects.json").read_text()
