"""Whether bughunt would have reported the fault, and what kept it from being heard."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from bughunt.core.settings import BASELINE_FILE, THRESHOLDS
from bughunt.engine.configuration import load_settings, reader_of
from bughunt.engine.results import Reported
from bughunt.engine.saved import as_accepted, read_baseline
from bughunt.investigation.examiner import Examiner
from bughunt.investigation.records import Safeguard
from bughunt.investigation.safeguards.scene import Scene
from bughunt.investigation.suspects import findings_in_hunks
from bughunt.snapshots.path_limits import PathLimits

_AUTOMATION = re.compile(
    r"\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.gitlab-ci\.yml|Jenkinsfile|[\w-]+-pipelines\.yml"
    r"|\.(github|husky|githooks|circleci|buildkite|ci)/.*"
)
_RUNS_BUGHUNT = re.compile(r"^[^#\n]*\bbughunt\b", re.MULTILINE)
_RULES, _SILENCING, _HOOK = "bughunt's rules", "Suppressions", "Hook or CI step"


def lint_safeguards(scene: Scene, examiner: Examiner) -> Iterator[Safeguard]:
    findings = _findings(scene, examiner)
    if not findings:
        if scene.guilty is None:
            yield Safeguard(_RULES, "unknown", "With no guilty commit, there is no change to run `bughunt diff` on.")
        else:
            finding = f"`bughunt diff` reports nothing in the guilty hunks of {scene.guilty.name}."
            prevention = (
                "If this kind of fault can be told from the code, write a rule for it and load it with --rules."
            )
            yield Safeguard(_RULES, "failed", finding, scene.guilty.name, prevention)
        return
    found = findings[0]
    command = "diff" if scene.guilty else "scan"
    text = f"`bughunt {command}` has a finding for it {scene.when}: {found.message} [{found.rule}]"
    yield Safeguard(_RULES, "not at fault", text, f"{found.path}:{found.line}")
    yield _silencing(scene, examiner, found)
    yield _hook(scene)


def _findings(scene: Scene, examiner: Examiner) -> list[Reported]:
    fault = scene.report.likely_cause.fault if scene.report.likely_cause else None
    if scene.guilty and scene.change:
        found = findings_in_hunks(examiner, scene.change, scene.guilty)
        return sorted(found, key=lambda each: not (fault and each.rule == fault.rule))
    if fault is None or not scene.sites:
        return []
    return [each for each in examiner.scan(scene.repo.snapshot, [fault.path], [fault.rule]) if each.line == fault.line]


def _silencing(scene: Scene, examiner: Examiner, found: Reported) -> Safeguard:
    read = reader_of(scene.repo.snapshot)
    settings = load_settings(read, scene.repo.snapshot, examiner.rules)
    baseline = settings.baseline or BASELINE_FILE
    accepted = read_baseline(baseline, text) if (text := read(baseline)) else []
    threshold = THRESHOLDS[settings.fail_on]
    source = f"the settings {scene.when}"
    if comment := found.suppression:
        source = f"{comment.path}:{comment.line}"
        finding = f"A comment silenced {found.rule}" + (
            f": {comment.reason}" if comment.reason else ", with no reason."
        )
        prevention = f"Remove the comment at {source}, and have each new `bughunt: ignore` reviewed."
    elif found.rule in settings.at(found.path).disabled:
        finding, prevention = f"{found.rule} was disabled.", f"Enable {found.rule}."
    elif settings.exclude and found.path in PathLimits(settings.exclude):
        finding, prevention = f"{found.path} was excluded.", f"Take {found.path} out of `exclude`."
    elif as_accepted(found) in accepted:
        finding, prevention, source = (
            "The baseline accepted it.",
            "Fix the entry, and drop it from the baseline.",
            baseline,
        )
    elif threshold is None or found.severity < threshold:
        finding = f"It is {found.severity.label}, and `fail-on` was {settings.fail_on}, so it would not have blocked."
        prevention = f"Set `fail-on` to {found.severity.label}, or raise the severity of {found.rule}."
    else:
        return Safeguard(_SILENCING, "not at fault", f"No comment, setting or baseline silenced {found.rule}.")
    return Safeguard(_SILENCING, "failed", finding, source, prevention)


def _hook(scene: Scene) -> Safeguard:
    repo, git = scene.repo, scene.workspace.git
    for path in sorted(filter(_AUTOMATION.fullmatch, repo.snapshot.files)):
        if _RUNS_BUGHUNT.search(repo.text(path)):
            return Safeguard(
                _HOOK, "unknown", f"{path} ran bughunt. Whether it ran on this change is not recorded.", path
            )
    hooks = git and git.ask("rev-parse", "--git-path", "hooks")
    for name in ("pre-commit", "pre-push") if hooks else ():
        if os.path.isfile(location := os.path.join(scene.workspace.root, hooks or "", name)):
            with open(location, encoding="utf-8", errors="replace") as file:
                if _RUNS_BUGHUNT.search(file.read()):
                    finding = "Only this clone's own hook runs bughunt. Whether others had one is not recorded."
                    return Safeguard(_HOOK, "unknown", finding, f"{hooks}/{name}")
    finding = f"No hook or CI file ran bughunt {scene.when}."
    prevention = "Run `bughunt diff` on every change, from the pre-commit hook or a required CI step."
    return Safeguard(_HOOK, "failed", finding, "the hook and CI files", prevention)
