"""Package scripts and make targets that the plan says to run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from bughunt.core.naming import did_you_mean, words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Axis, Check, Concern
from bughunt.planning.document import Block, Piece
from bughunt.planning.mentions import Intent, first_words, is_hedged, misspelling_of
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import is_illustration
from bughunt.planning.survey import Survey
from bughunt.resolve.manifests import json_file, json_object

MISSING_SCRIPT = Check("missing-script", Axis.CLAIMS, Severity.MEDIUM)
_NO_PROGRAM = r"(?=(?:test|lint|build|typecheck|type-check|[\w-]+:[\w:-]+)(?:$|\s))"
"""pnpm, Yarn and Bun run a program if there is no such script. These names are only ever scripts."""
_SCOPE = r"(?:--(?:filter|prefix|dir|workspace)[ =]|-[FC] )(?P<scope>\S+) "
_ENTERS = Pattern(r"cd (\S+) && (?!.*\bcd )")
_COMMAND = Pattern(
    rf"(?:^|&& )(?P<command>(?:p?npm {_SCOPE}(?:run |(?=test\b)|{_NO_PROGRAM})|p?npm run |npm (?=test\b)"
    rf"|(?:pnpm|yarn(?: run)?|bun run) {_NO_PROGRAM}|(?P<make>make ))"
    r"(?P<name>[a-z](?:[\w:-]*\w)?))(?=$|\s)",
    re.NOFLAG,
)
_ROUTINE = Pattern(
    r"(?:test|lint|build|type-?check|check|format|e2e|dev|start|run)(?::(?:unit|e2e|integration|fix|check))?"
)
_RUNS = Pattern(r"(?:step \d+\W+)?run\b")
_REACHES_OTHERS = Pattern(r" (?:-[wr]|--workspaces|--recursive|--if-present)\b|\byarn\b")
SHELLS = ("bash", "sh", "shell", "zsh", "console", "powershell", "pwsh")
_SCRIPTS = Pattern(r"\bscripts?\b(?!/)|\u2500 package\.json")
_CHANGES_FOLDER = Pattern(r"\bcd +[\"']?([\w.][\w./-]*)", re.NOFLAG)
_OTHER_TREE = Pattern(
    r"\bworktrees?/|\b(?:(?:an)?other|separate|sibling|scratch|temporary) (?:git )?"
    r"(?:worktree|checkout|clone|folder|directory)\b"
)
_TARGETS = Pattern(r"^([\w -]+):(?!=)", re.MULTILINE)
_OPEN_ENDED = Pattern(r"^(?:-?include |[^\s#:=]*[%$][^\s:=]*:(?!=))", re.MULTILINE)


def missing_scripts(survey: Survey) -> Iterator[Concern]:
    seen: set[str] = set()
    declared = cache(lambda paths: _declared(survey, paths))
    for phase, piece, command in _commands(survey):
        name, manifest = command["name"], "Makefile" if command["make"] else "package.json"
        if name in seen or _leaves_repository(survey, piece.text.partition(command["command"])[0]):
            continue
        own = _own_manifest(survey, command, manifest)
        known = declared((own,) if own else tuple(survey.repo.named(manifest)))
        if not known or name in known or _may_add(survey, manifest, name) or (command["scope"] and not own):
            continue
        seen.add(name)
        lack = f"`{own}` does not define" if own else f"No {manifest} in the repository defines"
        concern = MISSING_SCRIPT.at(
            survey.quote(piece, command["command"]),
            phase.number,
            f"`{command['command']}` does not exist",
            f"{lack} `{name}` and no phase adds it, so the command fails.",
            f"Correct the command, or define `{name}` first.{did_you_mean(name, sorted(known))}",
            command["command"],
        ).of_fault(phase.number, own or manifest)
        around = f"{piece.lead} {piece.text if isinstance(piece, Block) else piece.paragraph}"
        concern = concern.doubted("it may be run in another folder or worktree", unless=not _OTHER_TREE.search(around))
        has_other_way = re.search(rf"{re.escape(command['command'])}` \(?or `", survey.plan.text)
        concern = concern.doubted("the plan offers another command", unless=not has_other_way)
        kind = name.partition(":")[2]  # A plan for the first integration tests brings `test:integration` with it.
        is_routine = _ROUTINE.fullmatch(name) and (kind in known or not _is_subject(survey, kind))
        is_routine = is_routine or bool(misspelling_of(name, known))
        is_to_be_run = _RUNS.match(_lead_of(piece)) and not _is_subject(survey, name)
        yield concern.doubted("the plan may be designing the command", unless=is_routine or is_to_be_run)


def _own_manifest(survey: Survey, command: re.Match[str], manifest: str) -> str:
    """That of the package which the command names, or which its line enters."""
    entered = _ENTERS.match(command.string[: command.start("command")])
    place = (command["scope"] or (entered[1] if entered else "")).strip("\"'").removeprefix("./").rstrip("/")
    if not place or _REACHES_OTHERS.search(command.string):
        return ""
    paths = survey.repo.named(manifest)
    named = [path for path in paths if command["scope"] and json_file(survey.repo, path).get("name") == place]
    return next(iter(named or [path for path in paths if path == f"{place}/{manifest}"]), "")


def _lead_of(piece: Piece) -> str:
    return piece.lead if isinstance(piece, Block) else piece.text


def _is_subject(survey: Survey, name: str) -> bool:
    """Whether the plan's title, or a file that it adds, is named for a word of the command."""
    titles = [heading.title for each in survey.plan.documents.values() for heading in each.headings[:1]]
    new = [each.name for each in survey.files if not survey.matching(each.name)]
    return not set(words(name)).isdisjoint(words(" ".join([*titles, *new])))


def _leaves_repository(survey: Survey, commands: str) -> bool:
    """Whether the last `cd` is to a folder that the repository lacks. An absolute path is taken for its own root."""
    folders = _CHANGES_FOLDER.regex.findall(commands)
    folder = "/".join(part for part in folders[-1].split("/") if part.strip(".")) if folders else ""
    return bool(folder) and not any(f"/{folder}/" in f"/{path}" for path in survey.repo.snapshot.files)


def _may_add(survey: Survey, manifest: str, name: str) -> bool:
    """Whether the plan speaks of the name as a script, writes its program, or starts or edits a list of scripts."""
    text = survey.plan.text
    if re.search(
        rf"[\"`]{name}[\"`]|\b{name}(?: script| target|` \(new\b)"
        r"|\b(?:npm|pnpm|yarn|bun) (?:create|init)|npx create|npm script",
        text,
    ):
        return True
    if manifest == "Makefile":
        return manifest in text
    stems = (each.name.rpartition("/")[2] for each in survey.files if not survey.matching(each.name))
    group, _, task = name.partition(":")
    if task and group not in ("test", "lint", "build") and any(stem.startswith(task) for stem in stems):
        return True  # `db:seed` comes with the plan's new seed.ts.
    named = (each for each in survey.files if each.name.endswith(manifest))
    is_new = any(each.intent is Intent.CREATES or not survey.matching(each.name) for each in named)
    return is_new or (manifest in text and bool(_SCRIPTS.search(text)))


def _commands(survey: Survey) -> Iterator[tuple[Phase, Piece, re.Match[str]]]:
    for phase in survey.plan.parts:
        lines: list[tuple[Piece, str]] = [
            (each, span) for each in phase.sentences for span in each.spans if not _is_open_ended(each.text)
        ]
        for block in phase.blocks:
            if block.language in SHELLS and not is_illustration(block) and not is_hedged(block.lead):
                lines += [(block, line.strip()) for line in block.text.split("\n") if not re.search(r"#|\|\|", line)]
        yield from (
            (phase, piece, each) for piece, line in lines for each in _COMMAND.regex.finditer(first_words(line, 300))
        )


def _is_open_ended(text: str) -> bool:
    return is_hedged(text) or text.endswith(" etc.")


def _declared(survey: Survey, paths: tuple[str, ...]) -> set[str]:
    """Empty if they cannot all be known."""
    repo = survey.repo
    if any(path.endswith(".json") for path in paths):
        return {name for path in paths for name in json_object(json_file(repo, path), "scripts")}
    text = "\n".join(map(repo.text, paths))
    return set() if _OPEN_ENDED.search(text) else set(" ".join(_TARGETS.regex.findall(text)).split())
