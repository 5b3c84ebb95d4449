"""Makes the README and the metadata fit for a package index, in a checkout that is to be built.

    python .github/prepare_release.py OWNER/REPOSITORY REF

An index shows the README away from the repository, so its relative links must become absolute. They
point to REF on GitHub, which is the release's tag. The changes are not meant to be committed.
"""

import re
import sys
from pathlib import Path

# The paragraph and the commands that install from a clone.
FROM_A_CLONE = re.compile(r"^You need Python (\S+) and Rust .*?```sh\n.*?^```$", re.M | re.S)
FROM_THE_INDEX = r"""You need Python \1. This installs it, and records 100 games of self-play:

```sh
pip install arimaa
arimaa self-play --games 100 --out runs/first
```"""
RELATIVE_LINK = re.compile(r"(!?)(\[[^]]*\])\((?!https?://|#)([^)]+)\)")


def readme_for_index(readme: str, repository: str, ref: str) -> str:
    def absolute(link: re.Match[str]) -> str:
        picture, text, path = link.groups()
        if picture:
            return f"!{text}(https://raw.githubusercontent.com/{repository}/{ref}/{path})"
        return f"{text}(https://github.com/{repository}/blob/{ref}/{path})"

    return RELATIVE_LINK.sub(absolute, FROM_A_CLONE.sub(FROM_THE_INDEX, readme))


def project_urls(repository: str, ref: str) -> str:
    home = f"https://github.com/{repository}"
    return f"""
[project.urls]
Source = "{home}"
Documentation = "{home}/blob/{ref}/README.md#manual"
Changelog = "{home}/blob/{ref}/CHANGELOG.md"
Issues = "{home}/issues"
"""


def main(repository: str, ref: str) -> None:
    readme, project = Path("README.md"), Path("pyproject.toml")
    readme.write_text(readme_for_index(readme.read_text("utf-8"), repository, ref), "utf-8")
    project.write_text(project.read_text("utf-8") + project_urls(repository, ref), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
