"""report.html: one offline page that holds the results, and draws a screenful at a time."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jinja2
import msgspec

from shelfcore.files import location, write_atomically
from shelfcore.images import encode_jpeg, read_image, size_of
from shelfcore.verification.audit.inputs import PICTURE_FOLDER, Campaign
from shelfcore.verification.audit.records import VERDICTS, PhotoRecord
from shelfcore.verification.audit.visits import StoreTotal, VisitTotal
from shelfcore.verification.pyramid import Pyramid

REPORT = "report.html"
PICTURES = (f"{PICTURE_FOLDER}/photo-*.jpg", f"{PICTURE_FOLDER}/artwork-*.jpg")
_PICTURE_SIDE = 960
_PICTURE_QUALITY = 75


def photo_picture(index: int) -> str:
    return PICTURES[0].replace("*", f"{index:06d}")


def write_picture(path: Path, rgb: Pyramid) -> None:
    small, _ = rgb.scaled(min(1, _PICTURE_SIDE / max(rgb.size)))
    with write_atomically(path) as file:
        file.write(encode_jpeg(small, _PICTURE_QUALITY))


def write_report(
    out: Path,
    run_id: str,
    campaigns: Mapping[str, Campaign],
    records: Iterable[PhotoRecord],
    visits: Sequence[VisitTotal],
    stores: Sequence[StoreTotal],
) -> None:
    artworks = []
    for number, (path, template) in enumerate(campaigns.values()):
        picture = PICTURES[1].replace("*", f"{number:03d}")
        write_picture(out / picture, Pyramid(read_image(template.image)))
        artworks.append(
            {
                "name": template.name,
                "path": _path_from(out, path),
                "picture": picture,
                "size": size_of(template.image),
                "parts": msgspec.to_builtins(template.parts),
            }
        )
    photos = (
        msgspec.to_builtins(record)
        | {"path": _path_from(out, Path(record.photo)), "picture": photo_picture(index)}
        for index, record in enumerate(records)
    )
    run = {
        "id": run_id,
        "verdicts": VERDICTS,
        "campaigns": artworks,
        "visits": [total._asdict() for total in visits],
        "stores": [total._asdict() for total in stores],
    }
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "page"), autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with write_atomically(out / REPORT) as file:
        pieces = pages.get_template(REPORT).generate(run=run, photos=photos)
        file.writelines(piece.encode() for piece in pieces)


def _path_from(folder: Path, path: Path) -> str:
    target, folder = location(path), folder.resolve()
    same_drive = target.drive == folder.drive
    return Path(os.path.relpath(target, folder) if same_drive else target).as_posix()
