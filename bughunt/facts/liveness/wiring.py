"""Files other than code that can name a function or a file: settings, templates, shell scripts and manuals."""

from __future__ import annotations

import posixpath

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.search import WordSearch

_SETTING_OR_TEMPLATE = Pattern(
    r"\.(ya?ml|toml|json|cfg|ini|conf|xml|zcml|tf|sh|service|spec|wsgi|env|example|graphql|gql|ipynb|coffee"
    r"|txt|htm|mako|pt|hbs|handlebars|pug|jade|njk|twig|liquid|mustache|erb|tpl|tmpl|mjml|astro|mdx|gjs|gts)$"
    r"|(^|/)([\w-]+|Dockerfile.*)$"
)
_MANUAL = Pattern(r"(^|/)(?!change|history|news|release)[^/]*\.(md|rst|adoc)$")
_LEAVES_OUT = Pattern(r"\s*# |\W*(ignore|exclude|omit)\b")
_DATA = Pattern(
    r"(^|/)(locales?|i18n|lang|translations?|data)/|[.-]lock\.\w+$|baseline|snapshot|CODEOWNERS|codecov|lint|ruff|mypy|knip|pre-commit"
)


def is_wired(repo: Repo, text: str) -> bool:
    texts = map(repo.text, _search(repo, _SETTING_OR_TEMPLATE).paths_with(text))
    return any(text in line and not _LEAVES_OUT.match(line) for each in texts for line in each.split("\n"))


def is_documented(repo: Repo, text: str) -> bool:
    return bool(_search(repo, _MANUAL).paths_with(text))


@memoised
def _search(repo: Repo, kind: Pattern) -> WordSearch:
    """A file's own name is no sign of a test here: `api.spec.yaml` routes requests."""
    found = (path for path in repo.snapshot.sorted_paths if kind.search(path) and not _DATA.search(path))
    paths = [path for path in found if not repo.snapshot.why_left_out(f"{posixpath.dirname(path)}/")]
    return WordSearch(repo.snapshot, paths)
