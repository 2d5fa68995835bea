"""The tables become figures/."""

import logging
import sys

from hdpkit.figures.save import save_plots
from hdpkit.figures.settings import Look
from hdpkit.study.folder import STATE, Folder, write_json
from hdpkit.study.kinds import package
from hdpkit.study.records import load_findings


def run(folder: Folder) -> None:
    request = folder.request("plot")
    look = Look.parse(request["resolved"])
    with folder.publishing("figures") as figures, folder.publishing(f"{STATE}/pictures") as draft:
        pictures = save_plots(package(request["kind"]).draw(load_findings(folder), look), look, figures)
        write_json(draft / "captions.json", {picture.name: picture.caption for picture in pictures})
        for picture in pictures:
            (draft / f"{picture.name}.png").write_bytes(picture.png)
    notes = [f"figure {picture.name}: {warning}" for picture in pictures for warning in picture.warnings]
    words = {word for picture in pictures for word in picture.words}
    for key, wanted in (("labels", look.labels), ("colors", look.colors)):
        for text in wanted:
            if "".join(look.labels.get(text, text).split()) not in words:
                notes.append(f'figures.{key}: no figure has the text "{text}".')
    for note in notes:
        logging.getLogger("hdpkit").warning("%s", note)
        print(f"{folder.path}, {note}", file=sys.stderr)
