from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, rule
from bughunt.api.contracts import Absence, absent_imports, is_compiled_by_babel, is_expected, rating_of_failure


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=absent_imports, is_local=True)
def missing_export(absence: Absence, repo: Repo) -> Iterator[Finding]:
    """A name is imported from one of the project's own modules, which does not define it.

    Why it breaks: the import fails. Inside a function, or in a file that is loaded late, it does so only in production.

    Fires on: a Python or plain JavaScript import of a name that the module lacks, and a Python import of a module that
    its package lacks. Changing either side is caught. A small project may be an excerpt, so there the name must be near
    a defined one, or have been removed. Examples, old migrations and `__main__` blocks are low, as are a module that
    nothing loads and an import that another sure failure always forestalls.

    Quiet on: TypeScript, whose compiler reports it; a module with a star import, or that makes names at run time; a
    submodule that git ignores, that a build names, that is imported on a condition, or that is a plugin; an import for
    type checkers only, or whose ImportError is caught; an unused import in a file that Babel or webpack compiles.
    """
    site, name, source, hint = absence
    if is_expected(site, "ImportError", "ModuleNotFoundError"):
        return
    occasion = f"{place_of(site)} reaches this line" if site.function else f"load `{site.module.path}`"
    is_tolerated = is_compiled_by_babel(repo, site.module.path)
    effect = f"`{name}` is undefined where it is used" if is_tolerated else f"the import of `{name}` fails"
    yield Finding(
        site,
        bug=f"`{source.module.path}` has no `{name}` to import",
        trigger=f"{occasion}: {effect}",
        remedy=f"import `{name}` from where it is defined.{hint}",
        subject=name,
        severity=rating_of_failure(repo, site),
    )
