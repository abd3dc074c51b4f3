"""MkDocs pages that come from elsewhere, so that nothing is written twice."""

import re
import subprocess
import sys
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    readme = (ROOT / "README.md").read_text("utf-8")
    # Links to the repository's other files lead nowhere in the site.
    readme = re.sub(r"\[([^]]+)\]\((?!docs/|https:)[^)]+\)", r"\1", readme)
    files.append(File.generated(config, "index.md", content=readme.replace("(docs/", "(")))
    return files


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "commands.md":
        return markdown
    typer = [sys.executable, "-m", "typer", "seston.cli.commands"]
    helps = subprocess.check_output([*typer, "utils", "docs", "--name", "seston"], text=True)
    return f"{markdown}\n{helps[helps.index('## `seston ') :]}"
