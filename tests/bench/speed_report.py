"""The speed benchmark's measurements as Markdown tables."""

# What is timed, and what it is held against.
PAIRS = [
    *(
        (f"{search}, {kind}", f"deja search, {kind}")
        for kind in ("short", "long", "quote")
        for search in ("recall", "recall over MCP", "recall --words")
    ),
    ("ingest --no-vectors", "deja index"),
    ("ingest --no-vectors", "bare JSON pass"),
    ("ingest, nothing new", "--version"),
    ("context --task", "bare encoder"),
]


def ratios(results):
    for name, other in PAIRS:
        if name in results and other in results:
            pairs = [(results[name][clock], results[other][clock]) for clock in ("seconds", "cpu")]
            yield name, other, *(f"{ours:.3f} s / {theirs:.3f} s = {ours / theirs:.2f}" for ours, theirs in pairs)


def remarks(result):
    if "stand_ins" in result:
        yield f"{result['stand_ins']:,} random vectors, not encoded"
    if "vectors" in result:
        yield f"{result['vectors']:,} vectors, {result['vectors'] / result['seconds']:.0f} a second"
    if "found" in result:
        yield f"planted turn shown in {result['found']} of {result['runs']}"
    if "model" in result:
        yield f"loaded a model in {result['model']} of 5"
    if "written" in result:
        yield f"wrote {', '.join(result['written']) or 'no file'}"
    if "size" in result:
        yield f"{result['size'] / 1e6:.0f} MB on disk"


def table(heading, rows):
    return "\n" + "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heading, ["---"] * len(heading), *rows])


def report(results):
    processes = [
        (
            name,
            f"{r['seconds']:.3f}",
            f"{r['cpu']:.2f}",
            f"{r['peak'] / 1e6:.0f}",
            r["runs"],
            r["when"],
            "; ".join(remarks(r)),
        )
        for name, r in results.items()
    ]
    return "\n".join(
        [
            table(["hippo", "Against", "Medians", "Of processor time"], ratios(results)),
            table(["Process", "Median s", "CPU s", "Peak MB", "Runs", "Taken", "Remark"], processes),
        ]
    )
