"""What to do next, after `--here`. Each kind of advice is one function, which returns nothing if it does not apply."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Callable
from itertools import islice

from hippo.context.ranked import OUT_OF_SCOPE, OVER_BUDGET
from hippo.eval.doc_faults import repeats_notes
from hippo.eval.report.results import Advice, CaseResult, Report
from hippo.settings.config import EAGERNESS, Workspace
from hippo.system.projects import is_within
from hippo.text.words import counted, first_few

_MOST = 3
_OFTEN = 2  # conversations; one may be chance
_ENOUGH_PROMPTS = 100  # to call a doc unused
_LARGE_SHARE = 0.25  # of the tokens served from pages
_SERVED_OFTEN = 5  # times; with fewer, a large share may be chance
_OUTSIZED = 4  # times the other pages' tokens for as much text; the biggest of a few takes many by its size alone
_SERVINGS_AN_OPENING = 3  # a page that is opened more often than this is plainly in use
_SETTINGS = ".hippo/hippo.toml"
_PAGE = "hippo eval --here --html report.html"
_REMEDIES = {OVER_BUDGET: "Shorten it, or raise budget_tokens.", OUT_OF_SCOPE: "Check its scope, repo and status."}


def advise(report: Report, workspace: Workspace) -> list[Advice]:
    """The first few kinds that apply."""
    return list(islice(filter(None, (kind(report, workspace) for kind in KINDS)), _MOST))


def _turn_the_hook_on(report: Report, workspace: Workspace) -> Advice | None:
    replay = report.ran("replay")
    if not replay or workspace.prompt_hook != "silent" or not (fired := replay.extra["settings"]["normal"]["fired"]):
        return None
    text = f"The prompt hook is silent, and could add notes to {counted(fired, 'prompt')}. Set in {_SETTINGS}:"
    return Advice("silent_hook", text, 'prompt_hook = "normal"')


def _correct_stale_docs(report: Report, workspace: Workspace) -> Advice | None:
    stale = [doc for doc in report.docs if doc.stale_lines]
    if not stale:
        return None
    places = [f"{doc.path}:{line}" for doc in stale for line in doc.stale_lines or ()]
    text = f"Correct {counted(len(places), 'line')} naming what the code has lost: {first_few(places, 1)}."
    return Advice("stale", f"{text} This says what went:", "hippo stale")


def _failed_cases(report: Report) -> list[CaseResult]:
    """The failed cases about what is served. Those of `search` are left out, as `context` holds them too."""
    suites = filter(None, map(report.ran, ("context", "session")))
    return [case for suite in suites for case in suite.cases if not case.passed]


def _keep_for_those_who_ask(report: Report, workspace: Workspace) -> Advice | None:
    replay = report.ran("replay")
    pages = replay.extra.get("tokens_by_page", ()) if replay else ()
    every = sum(page["tokens"] for page in pages)
    docs = {doc.path: doc for doc in report.docs}
    cases = [case for suite in report.suites for case in suite.cases]
    wanted = {name for case in cases for name in (*case.expected, *case.details.get("Acceptable", "").splitlines())}
    for page in pages:
        doc = docs[page["note"]]
        is_needed = any(f"{name}#".startswith((f"{doc.path}#", f"{page['id']}#")) for name in wanted)
        is_idle = page["times"] >= max(_SERVED_OFTEN, doc.opened * _SERVINGS_AN_OPENING) and not is_needed
        share, size = page["tokens"] / (every or 1), page["share_of_text"]
        is_outsized = share >= _LARGE_SHARE and share * (1 - size) > _OUTSIZED * (1 - share) * size
        if is_idle and is_outsized and not os.path.isabs(doc.path):
            text = (
                f"{doc.path} is {size:.0%} of your pages' text, but takes {share:.0%} of their tokens, "
                f"as text or pointers {page['times']:,} times. Your agent opened it in "
                f"{counted(doc.opened, 'conversation')}, and no case needs it. Does it help with work on this code? "
                f"If it is for other readers, such as your users, set in {_SETTINGS}:"
            )
            named = json.dumps([*workspace.on_request, doc.path], ensure_ascii=False)
            return Advice("on_request", text, f"on_request = {named}")
    return None


def _look_at_unwanted_docs(report: Report, workspace: Workspace) -> Advice | None:
    unwanted = Counter(path for case in _failed_cases(report) for path in case.extra.get("unexpected", ()))
    if not unwanted:
        return None
    ((path, times),) = unwanted.most_common(1)
    text = f"{path} is noise in {counted(times, 'failed case')}: it is served, and not wanted."
    return Advice("unwanted", f"{text} The page shows what drew it:", _PAGE)


def _look_at_missed_docs(report: Report, workspace: Workspace) -> Advice | None:
    missed = Counter((miss.expected, miss.reason) for case in _failed_cases(report) for miss in case.misses)
    if not missed:
        return None
    (((section, reason), times),) = missed.most_common(1)
    remedy = _REMEDIES.get(reason, "Put the words that people ask with into its heading.")
    text = f"{section} is missed in {counted(times, 'case')} ({reason}). {remedy}"
    return Advice("missed", f"{text} The page shows why:", _PAGE)


def _try_a_quieter_hook(report: Report, workspace: Workspace) -> Advice | None:
    context = report.ran("context")
    if not context or workspace.prompt_hook not in EAGERNESS[2:]:
        return None
    quieter = EAGERNESS[EAGERNESS.index(workspace.prompt_hook) - 1]
    now = context.extra["settings"][workspace.prompt_hook]
    then = context.extra["settings"][quieter]
    gains = [name for name in ("avoided", "quiet") if (then.get(name) or 0) > (now.get(name) or 0)]
    # Without cases that expect something, nothing would show what silence loses.
    if not gains or now["found"] is None or then["found"] < now["found"]:
        return None
    text = f"A quieter hook finds as much in your cases, and serves less that is unwanted. Set in {_SETTINGS}:"
    return Advice("too_eager", text, f'prompt_hook = "{quieter}"')


def _write_cases(report: Report, workspace: Workspace) -> Advice | None:
    replay = report.ran("replay")
    if report.ran("context") or not replay:
        return None
    if not replay.extra["fired"]:
        return Advice("no_cases", "Find out whether any prompt needed a note. Your model writes cases:", "hippo label")
    text = "Mark what was served as right or wrong, on the page that this writes (or run hippo label):"
    return Advice("no_cases", text, _PAGE)


def _add_opened_docs(report: Report, workspace: Workspace) -> Advice | None:
    read = [os.path.normpath(workspace.root / folder) for folder in workspace.notes_dir]
    for doc in sorted(report.docs, key=lambda doc: -doc.opened):
        folder = os.path.dirname(doc.path)
        whole = os.path.normpath(workspace.root / folder)
        # What lies in or around a folder of notes was left out on purpose, and the top would bring in every page.
        is_chosen = any(is_within(whole, each) or is_within(each, whole) for each in read)
        is_wanted = doc.opened >= _OFTEN and folder.strip("./") and not (doc.is_note or is_chosen)
        if is_wanted and not repeats_notes(workspace, folder, [each.path for each in report.docs if each.is_note]):
            text = f"Your agent opened {doc.path} in {doc.opened} conversations, and hippo cannot offer it."
            wanted = json.dumps([*workspace.notes_dir, folder], ensure_ascii=False)
            return Advice("not_a_note", f"{text} Set in {_SETTINGS}:", f"notes_dir = {wanted}")
    return None


def _on_request(report: Report) -> list[str]:
    """The notes that the hooks leave alone by the person's own choice."""
    replay = report.ran("replay")
    return replay.extra.get("on_request", []) if replay else []


def _scope_opened_notes(report: Report, workspace: Workspace) -> Advice | None:
    notes = (doc for doc in report.docs if doc.is_note and doc.path not in _on_request(report))
    doc = max(notes, key=lambda doc: doc.opened - doc.offered, default=None)
    if not doc or doc.opened - doc.offered < _OFTEN or not doc.opened_for:
        return None
    text = (
        f"Your agent had to find {doc.path} by itself in {counted(doc.opened - doc.offered, 'conversation')}. "
        f"If it is about {os.path.dirname(doc.opened_for)}, where that work mostly was, put in its frontmatter:"
    )
    return Advice("not_offered", text, f"scope: {json.dumps([doc.opened_for], ensure_ascii=False)}")


def _merge_duplicates(report: Report, workspace: Workspace) -> Advice | None:
    for doc in report.docs:
        if doc.duplicate:
            text = f"{doc.duplicate.share:.0%} of {doc.path} is also in {doc.duplicate.of}. Compare them, and keep one:"
            return Advice(
                "duplicate", text, shlex.join(["git", "diff", "--no-index", "--", doc.path, doc.duplicate.of])
            )
    return None


def _retire_unused_notes(report: Report, workspace: Workspace) -> Advice | None:
    replay = report.ran("replay")
    unused = [doc.path for doc in report.docs if doc.never_used and doc.path not in _on_request(report)]
    if not (replay and unused) or len(replay.cases) < _ENOUGH_PROMPTS:
        return None
    text = f"{len(replay.cases):,} prompts made no use of {first_few(unused, 2)}."
    return Advice("never_used", f"{text} If one is out of date, put in its frontmatter:", "status: retired")


def _keep_a_baseline(report: Report, workspace: Workspace) -> Advice | None:
    if report.baseline:
        return None
    text = "Keep these figures, so that --baseline old.json can show what a change to the notes does:"
    return Advice("no_baseline", text, "hippo eval --here --json > old.json")


# The most pressing comes first.
KINDS: tuple[Callable[[Report, Workspace], Advice | None], ...] = (
    _turn_the_hook_on,
    _keep_for_those_who_ask,
    _look_at_unwanted_docs,
    _look_at_missed_docs,
    _try_a_quieter_hook,
    _correct_stale_docs,
    _write_cases,
    _add_opened_docs,
    _scope_opened_notes,
    _merge_duplicates,
    _retire_unused_notes,
    _keep_a_baseline,
)
