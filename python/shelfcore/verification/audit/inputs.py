"""The templates and photos that a user's files and folders stand for."""

from pathlib import Path
from typing import NamedTuple

from shelfcore.errors import InputError
from shelfcore.files import PathLike, find_files
from shelfcore.verification.template import Template

PICTURE_FOLDER = "report-pictures"


class Campaign(NamedTuple):
    path: Path
    template: Template


def find_templates(source: PathLike) -> list[Path]:
    paths = find_files(source, {".json"}) if Path(source).is_dir() else [Path(source)]
    if not paths:
        raise InputError("holds no template (.json)", source)
    return paths


def open_campaigns(source: PathLike) -> dict[str, Campaign]:
    campaigns: dict[str, Campaign] = {}
    for path in find_templates(source):
        template = Template.open(path)
        if earlier := campaigns.get(template.name):
            raise InputError(f"names the same campaign as {earlier.path}; rename one", path)
        campaigns[template.name] = Campaign(path, template)
    return campaigns
