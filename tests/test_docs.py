"""The manual's examples are run as they stand, and its links are followed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from geoboost.cli import COMMANDS, main
from tests.shortcuts import report_without_maps, small_training

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def workplace(tmp_path, monkeypatch, sample_tiles):
    shutil.copytree(sample_tiles, tmp_path / "sample_tiles")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
@small_training()
@report_without_maps()
def test_python_examples_run(page, workplace, sample_model):
    shutil.copy(sample_model, workplace / "craters.model")
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


@small_training()
@report_without_maps()
def test_the_walk_leads_from_scans_to_a_report(workplace):
    for line in "".join(blocks(ROOT / "docs/walk.md", "sh")).splitlines():
        arguments = shlex.split(line)[1:]
        if arguments[0] in ("label", "review"):  # these wait for a person, so they are only parsed
            main.get_command(None, arguments[0]).make_context(arguments[0], arguments[1:])
        else:
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    assert (workplace / "result/report.html").is_file()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_manual(name):
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    flags = {max(option.opts, key=len) for option in main.get_command(None, name).params if option.opts[0][0] == "-"}
    assert not {flag for flag in flags if flag not in manual}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]
