import sys
from pathlib import Path

import pytest

from hdpkit.cli import main
from hdpkit.study.kinds import KINDS


@pytest.fixture
def hdpkit(tmp_path, monkeypatch, capsys):
    """Call the command in an empty folder; returns what it printed and the message with which it failed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["hdpkit", *arguments])
        try:
            main()
        except SystemExit as stop:
            return capsys.readouterr().out, stop.code
        return capsys.readouterr().out, None

    return call


@pytest.mark.parametrize("kind", KINDS)
def test_what_init_writes_passes_check(hdpkit, kind):
    assert hdpkit("init", kind)[1] is None
    assert "results/examples" not in Path(f"{kind}.yaml").read_text(encoding="utf-8")
    printed, failure = hdpkit("check", f"{kind}.yaml")
    assert failure is None
    assert f"({kind})" in printed
    assert not Path("results").exists()


def test_init_overwrites_nothing(hdpkit):
    Path("citrus.csv").write_text("mine")
    assert "keep your citrus.csv" in hdpkit("init", "species")[1]
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"citrus.csv": "mine"}


def test_check_lists_every_problem_and_still_reads_the_sound_studies(hdpkit):
    Path("good.csv").write_text("library,species,count\nLeaf,x,1\nLeaf,y,2\nRoot,x,1\n")
    Path("bad.csv").write_text("library,species,count\nLeaf,x,-1\nLeaf,y,2\n")
    Path("mine.yaml").write_text("""
studies:
  typo: {kind: species, data: good.csv, poolling: tied}
  negative: {kind: species, data: bad.csv}
  absent: {kind: survival, data: nowhere.csv, figures: {font: No Such Font}}
  good: {kind: species, data: good.csv}
""")
    printed, failure = hdpkit("check", "mine.yaml")
    assert "good (species)" in printed
    assert "Leaf" in printed
    for words in ('Did you mean "pooling"?', "negative: bad.csv", "absent: nowhere.csv", "No Such Font"):
        assert words in failure


@pytest.mark.parametrize(
    ("arguments", "passed"),
    [
        (["mine.yaml"], ["--cores", "all"]),
        (["-c2", "mine.yaml", "--unlock"], ["-c2", "--unlock"]),
        (["--cores", "1", "mine.yaml", "a/target"], ["--cores", "1", "a/target"]),
    ],
)
def test_run_passes_options_on(hdpkit, monkeypatch, arguments, passed):
    calls = []
    monkeypatch.setattr("snakemake.cli.main", calls.append)
    Path("mine.yaml").write_text("studies: {a: {kind: prior}}")
    hdpkit("run", *arguments)
    assert calls[0][:2] == ["--configfile", "mine.yaml"]
    assert calls[0][6:] == passed


@pytest.mark.parametrize(
    ("kind", "keys", "words"),
    [
        ("species", "data: citrus.csv, additional: {FRUIT3: 200}", 'no library "FRUIT3"'),
        ("species", "file: citrus.csv", 'Did you mean "data"'),
        ("species", "data: results/mine/data.parquet", "would be lost"),
        ("species", "data: results/other/../mine/tables/counts.csv", "would be lost"),
        ("survival", "data: weibull.csv, versus: middle", '"middle" is not a value of the groups'),
        ("survival", "data: weibull.csv, landmark: 500", "landmark"),
        ("survival", "data: weibull.csv, group: arm", "columns: {group: ...}"),
    ],
)
def test_check_finds_what_would_fail_or_do_harm_later(hdpkit, kind, keys, words):
    hdpkit("init", kind)
    Path("mine.yaml").write_text(f"studies: {{mine: {{kind: {kind}, {keys}}}}}")
    assert words in hdpkit("check", "mine.yaml")[1]
