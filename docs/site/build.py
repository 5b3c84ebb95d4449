"""Builds the manual's site, and fails on a dead link. It needs the package to be installed.

    python docs/site/build.py [FOLDER]

The pages are written to be read on GitHub, where they link to files all over the repository. So
this gathers those files into FOLDER/pages, makes a page of each that is not one, and has Zensical
build FOLDER/html from them. FOLDER is target/site by default.
"""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LANGUAGES = {".py": "python", ".toml": "toml"}
PLACE_OF_API_PAGES = "# build.py puts a page for each section of api.md here."
NAME_IN_TABLE = re.compile(r"^\| `([\w.]+)` \|", re.M)


def fenced(text: str, language: str = "text") -> str:
    return f"```{language}\n{text.rstrip()}\n```"


def full_name(name: str) -> str:
    return "arimaa." + name.removeprefix("arimaa.")


def for_the_site(page: str) -> str:
    """Points the links to names at their descriptions, and those to other files at their pages."""
    page = re.sub(
        r"\[`([\w.]+)([^`]*)`\]\((?:\.\./|docs/)?api\.md\)",
        lambda link: f"[`{link[1]}{link[2]}`][{full_name(link[1])}]",
        page,
    )
    page = re.sub(r"(\]\([\w./]+)\.(?:py|ipynb|toml)\)", r"\1.md)", page)
    return page.replace("](LICENSE)", "](LICENSE.md)")


def cell_output(output: dict[str, Any]) -> str:
    forms = {kind: "".join(lines) for kind, lines in output.get("data", {}).items()}
    if "text/html" in forms:
        return f'<div class="output">{forms["text/html"]}</div>'
    if "image/svg+xml" in forms:
        picture = base64.b64encode(forms["image/svg+xml"].encode()).decode()
        return f"![The cell's picture](data:image/svg+xml;base64,{picture})"
    return fenced(forms.get("text/plain") or "".join(output["text"]))


def example_page(file: Path) -> str:
    download = f'<a href="{file.name}" download>Download <code>{file.name}</code></a>'
    if file.suffix in LANGUAGES:
        code = fenced(file.read_text("utf-8"), LANGUAGES[file.suffix])
        return f"# `examples/{file.name}`\n\n{download}\n\n{code}\n"
    parts = []
    for cell in json.loads(file.read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        parts.append(source if cell["cell_type"] == "markdown" else fenced(source, "python"))
        parts += map(cell_output, cell.get("outputs", []))
    title, _, rest = "\n\n".join(parts).partition("\n")
    return f"{title}\n\n{download}\n{rest}\n"


def api_pages(index: str) -> dict[str, str]:
    """A page for each section of api.md, which describes the names of that section's table."""
    pages = {}
    for section in index.split("\n## ")[1:]:
        entries = ""
        for name, summary in re.findall(rf"{NAME_IN_TABLE.pattern} (.*) \|", section, re.M):
            # A constant or a type alias has no docstring.
            has_docstring = not name.isupper() and name != "Evaluator"
            entries += f"::: {full_name(name)}\n\n" + ("" if has_docstring else f"{summary}\n\n")
        slug = "-".join(section.partition("\n")[0].lower().split())
        pages[f"docs/api-{slug}.md"] = f"# {section.partition('| Name |')[0]}{entries}"
    return pages


def options_of_commands(page: str) -> str:
    """A section with the `--help` of each command in the page's table."""
    parts = ["## All options"]
    for command in re.findall(r"^\| `arimaa ([\w-]+)` \|", page, re.M):
        line = [sys.executable, "-m", "arimaa", command, "--help"]
        parts += [f"### arimaa {command}", fenced(subprocess.check_output(line, text=True))]
    return "\n" + "\n\n".join(parts) + "\n"


def gather(folder: Path) -> None:
    """Fills the folder with the pages, their pictures and Zensical's configuration."""
    sources = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    pages = {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in sources}
    pages["LICENSE.md"] = f"# Licence\n\n{(ROOT / 'LICENSE').read_text('utf-8')}"
    pages["docs/commands.md"] += options_of_commands(pages["docs/commands.md"])
    reference = api_pages(pages["docs/api.md"])
    pages["docs/api.md"] = NAME_IN_TABLE.sub(r"| [`\1`](api.md) |", pages["docs/api.md"])
    examples = list(ROOT.glob("examples/[!._]*.*"))
    pages |= reference | {f"examples/{file.stem}.md": example_page(file) for file in examples}

    # Zensical's cache does not notice a changed docstring.
    for stale in ("pages", ".cache"):
        shutil.rmtree(folder / stale, ignore_errors=True)
    shutil.copytree(ROOT / "docs/pictures", folder / "pages/docs/pictures")
    for name, page in pages.items():
        (folder / "pages" / name).parent.mkdir(exist_ok=True)
        (folder / "pages" / name).write_text(for_the_site(page), "utf-8")
    for file in examples:
        shutil.copy(file, folder / "pages/examples")
    shutil.copy(HERE / "style.css", folder / "pages")
    shutil.copy(HERE / "logo.svg", folder / "pages")
    shutil.copy(HERE / "runtime_details.py", folder)
    config = (HERE / "zensical.toml").read_text("utf-8")
    config = config.replace(PLACE_OF_API_PAGES, ", ".join(map(json.dumps, reference)))
    (folder / "zensical.toml").write_text(config, "utf-8")


def build(folder: Path) -> int:
    """Builds what was gathered, and returns Zensical's exit status. Any warning is a failure."""
    return subprocess.call([sys.executable, "-m", "zensical", "build", "--strict"], cwd=folder)


if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "target/site"
    gather(out)
    sys.exit(build(out))
