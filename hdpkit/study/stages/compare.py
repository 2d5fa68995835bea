"""The headlines of a study's runs become its tables/."""

from dataclasses import asdict

import pandas as pd

from hdpkit.errors import InputError
from hdpkit.kind import Findings
from hdpkit.study.comparison import narrate
from hdpkit.study.folder import Folder
from hdpkit.study.records import load_headline, load_narrative
from hdpkit.study.stages.predict import publish


def run(folder: Folder) -> None:
    request = folder.request("compare")
    if request["problem"]:
        raise InputError(request["problem"])
    headlines, rows, narratives, levels = [], [], {}, set()
    for member in request["runs"]:
        part, labels = Folder(folder.path / member["folder"]), member["labels"]
        name, headline = ", ".join(labels.values()), load_headline(part).astype({"subject": str})
        headlines.append(headline.assign(run=name))
        # A column of the user's may share its name with one of ours.
        varied = {f"{key} (varied)" if key in headline else key: label for key, label in labels.items()}
        rows.append(pd.DataFrame(varied, index=headline.index).join(headline))
        narratives[name] = asdict(load_narrative(part))
        levels.add(part.request("predict")["resolved"]["level"])
    intervals = f"{100 * levels.pop():g}% intervals" if len(levels) == 1 else "intervals"
    findings = Findings(
        {"comparison": pd.concat(rows, ignore_index=True)},
        pd.concat(headlines, ignore_index=True),
        {"varied": list(labels), "intervals": intervals, "narratives": narratives},
    )
    publish(folder, findings, narrate(findings))
