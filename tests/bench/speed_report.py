"""The speed benchmark's targets, and its measurements as Markdown tables."""

# What is timed, what it is held against, and the highest ratio that meets the target.
RATIOS = [
    ("ingest --no-vectors", "deja index", 1 / 3),
    ("ingest --no-vectors", "bare JSON pass", 5),
    ("ingest, nothing new", "--version", 2),
    ("recall --words", "deja search, question", 1 / 3),
    ("recall, exact quote", "deja search, quote", 1 / 3),
    ("recall by meaning", "deja search, question", 1),
    ("context --task", "bare encoder", 1.3),
]


def targets(results, history, at_scale_one):
    """Rows of a measure, its target, the figure and the verdict."""

    def row(name, target, needs, judge):
        if not all(needs):
            return name, target, "", "not measured"
        figure, met = judge(*needs)
        # Without vectors a search by meaning has less to do, so its time settles nothing.
        undecided = name == "recall by meaning" and not all(each.get("with_vectors", True) for each in needs)
        return name, target, figure, "not judged: no vectors" if undecided else "met" if met else "**missed**"

    def against(name, label, other, limit):
        def judge(ours, theirs):
            times = ours["seconds"] / theirs["seconds"]
            return f"{ours['seconds']:.3f} s / {theirs['seconds']:.3f} s = {times:.2f}", times <= limit

        return row(name, f"at most {limit:.2g} x {label}", [results.get(name), other], judge)

    def alone(name, target, judge, source=None):
        return row(name, target, [results.get(source or name)], judge)

    def memory(result):
        return f"{result['peak'] / 1e6:.0f} MB", result["peak"] < 400e6

    def writes(result):
        return ", ".join(result["written"]) or "no file changed", not result["written"]

    def model(result):
        return "loaded" if result["model"] else "none", not result["model"]

    def size(result):
        share = result["size"] / history["bytes"]
        return f"{result['size'] / 1e6:.0f} MB = {share:.2f}", share <= 1 / 3

    rows = [against(name, other, results.get(other), limit) for name, other, limit in RATIOS]
    if history["scale"] > 1:
        rows.append(
            against("recall by meaning", "itself at scale 1", (at_scale_one or {}).get("recall by meaning"), 1.5)
        )
    rows += [
        alone("ingest --no-vectors", "under 400 MB", memory),
        alone("ingest, nothing new", "writes nothing", writes),
        alone("recall --words", "loads no model", model),
        alone("recall, exact quote", "loads no model", model),
        alone("$HIPPO_HOME, words only", "at most 0.33 x the history", size, "ingest --no-vectors"),
        alone("$HIPPO_HOME, with vectors", "at most 0.33 x the history", size, "vectors"),
    ]
    order = list(dict.fromkeys(name for name, *_ in rows))
    return sorted(rows, key=lambda each: order.index(each[0]))


def remark(result):
    if "stand_ins" in result:
        return f"{result['stand_ins']:,} random vectors, not encoded"
    if "vectors" in result:
        return f"{result['vectors']:,} vectors, {result['vectors'] / result['seconds']:.0f} a second"
    if "found" in result:
        return f"planted turn shown in {result['found']} of {result['runs']}"
    return f"{result['size'] / 1e6:.0f} MB on disk" if "size" in result else ""


def table(heading, rows):
    return "\n" + "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heading, ["---"] * len(heading), *rows])


def report(results, history, at_scale_one):
    processes = [
        (name, f"{r['seconds']:.3f}", f"{r['cpu']:.2f}", f"{r['peak'] / 1e6:.0f}", r["runs"], r["when"], remark(r))
        for name, r in results.items()
    ]
    return "\n".join(
        [
            table(["Measure", "Target", "Measured", "Verdict"], targets(results, history, at_scale_one)),
            table(["Process", "Median s", "CPU s", "Peak MB", "Runs", "Taken", "Remark"], processes),
        ]
    )
