"""Where the project's MLflow store is, and the name that marks the project's runs in it."""

import os
import re
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

from sqlalchemy import URL

from medsway.config.project import Project
from medsway.files.git import git
from medsway.files.jsonfile import read_json, write_json
from medsway.pipeline.tracking import local


def tracking_uri(project: Project) -> str:
    own = URL.create("sqlite", database=str(local.database(project)))
    return project.env.mlflow_tracking_uri or own.render_as_string()


def without_credentials(text: str) -> str:
    """The text without the user and password of any URL in it.

    A password may have a slash in it, or be a parameter of a database's URL.
    """
    return re.sub(
        r"(?<=://)([^/\s:]*:\S*|[^/\s]*)@|(?i:(?<=password=)|(?<=pwd=))[^\s&;]+", "", text
    )


def credentials_to_environment(uri: str) -> str:
    """Moves a server's user and password to the environment, and returns the bare address.

    MLflow prints the address, and can read the password from the environment.
    """
    if not (found := re.fullmatch(r"(https?://)([^/:]*)(?::(.*))?@(.*)", uri)):
        return uri
    scheme, user, password, address = found.groups("")
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(user)
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(password)
    return scheme + address


def _by_remote(folder: Path) -> str:
    """A name such as `team/ward-study`, from the git remote, and so the same in every clone."""
    url = git(folder, "config", "--get", "remote.origin.url", allowed=(0, 1, 128)).strip()
    if not url:
        return ""
    path = re.sub(r"^(\w+://[^/]*|[^/]*:)", "", url).rstrip("/").removesuffix(".git")
    inside = git(folder, "rev-parse", "--show-prefix").strip()
    return "/".join([*path.split("/")[-2:], inside]).strip("/")


def project_names(project: Project) -> list[str]:
    """Today's name, and then each that this copy has gone by, so that its runs stay its own."""
    file = project.journal_path.with_name("project-names.json")
    known = read_json(file, list[str]) if file.is_file() else []
    name = _by_remote(project.home) or next(iter(known), f"{project.home.name}-{uuid4().hex[:6]}")
    names = list(dict.fromkeys([name, *known]))
    write_json(file, names)
    file.chmod(0o600)
    return names
