"""What tells a project's runs from those of others, in a store that several share."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

from sqlalchemy import URL

from medsway.config.project import Project
from medsway.files.jsonfile import read_json, write_json
from medsway.pipeline.tracking import local


def tracking_uri(project: Project) -> str:
    own = URL.create("sqlite", database=str(local.database(project)))
    return project.env.mlflow_tracking_uri or own.render_as_string()


def without_credentials(text: str) -> str:
    """A password may be written with a slash in it, or as a parameter of a database's URL."""
    return re.sub(
        r"(?<=://)([^/\s:]*:\S*|[^/\s]*)@|(?i:(?<=password=)|(?<=pwd=))[^\s&;]+", "", text
    )


def credentials_to_environment(uri: str) -> str:
    """A server's address alone. MLflow prints it, and reads a password from the environment too."""
    if not (found := re.fullmatch(r"(https?://)([^/:]*)(?::(.*))?@(.*)", uri)):
        return uri
    scheme, user, password, address = found.groups("")
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(user)
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(password)
    return scheme + address


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    return done.stdout.strip()


def _by_remote(folder: Path) -> str:
    """Such as `team/ward-study`, in every clone. The URL's host and credentials are left out."""
    url = _git(folder, "config", "--get", "remote.origin.url")
    path = re.sub(r"^(\w+://[^/]*|[^/]*:)", "", url).rstrip("/").removesuffix(".git")
    inside = _git(folder, "rev-parse", "--show-prefix")
    return "/".join([*path.split("/")[-2:], inside]).strip("/") if url else ""


def project_names(project: Project) -> list[str]:
    """Today's name, and then each that this copy has gone by, so that its runs stay its own."""
    file = project.journal_path.with_name("project-names.json")
    known = read_json(file, list[str]) if file.is_file() else []
    name = _by_remote(project.home) or next(iter(known), f"{project.home.name}-{uuid4().hex[:6]}")
    names = list(dict.fromkeys([name, *known]))
    write_json(file, names)
    file.chmod(0o600)
    return names
