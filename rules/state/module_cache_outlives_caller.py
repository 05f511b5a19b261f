from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.failures import is_script
from bughunt.api.state import calls_in_role, carries_input


@rule(
    seam=Seam.STATE,
    severity=Severity.HIGH,
    on=lambda repo, module: calls_in_role(repo, module, "search_path"),
    is_unproven=True,
)
def module_cache_outlives_caller(addition: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A worker imports each caller's code by name, from that caller's folder.

    Why it breaks: `sys.modules` keeps the first module of that name, so the second caller runs the first one's code.

    Fires on: a folder from a parameter added to `sys.path`, followed by an import, in a file that never touches
    `sys.modules`.

    Quiet on: code that clears or reloads modules, or forks a process for each call; set-up functions and scripts.
    """
    function, module = addition.function, addition.module
    if function is None or is_script(module) or not carries_input(addition) or function.name == "main":
        return
    if module.holds(b"sys.modules") or module.holds(b"reload(") or calls_in_role(repo, module, "fork"):
        return
    imports: list[ir.Node] = [*calls_in_role(repo, function, "import"), *function.find(ir.Import)]
    if later := next((each for each in imports if each.start > addition.start), None):
        yield Finding(
            later,
            bug=f"{quoted(later)} is cached by name, while the folder {quoted(addition.args[-1])} changes with each "
            "call",
            trigger=f"call {place_of(function)} for two folders that have a module of the same name: "
            "the second gets the first one's code",
            remedy="load it with `importlib.util.spec_from_file_location`, or restore `sys.modules` after each call",
            subject="import",
            related=[(addition, "the folder is added here")],
        )
