"""Time hippo's commands as whole processes, beside deja-vu and bare baselines, on a generated history or a real one.

Everything runs in scratch homes under --work; only the model cache is the real one. Measurements are saved there, so a
step that is left out keeps its earlier figures, and the report says when each was taken.
"""

import argparse
import itertools
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from speed_report import report

STEPS = ("ingest", "deja-index", "vectors", "idle", "recall", "context")
SHORT = range(4, 11)  # words in a query as people type it. deja-vu is far slower on longer ones
TASK = "how long do we retain billing documents"
BARE_JSON = """
import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as lines:
        for line in lines:
            try:
                orjson.loads(line)
            except ValueError:  # real transcripts have torn lines
                pass
"""
FIND_ENCODER = """
from huggingface_hub import hf_hub_download
for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
    print(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
"""
BARE_ENCODER = """
import numpy, onnxruntime, sys, tokenizers
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[2]).compile()
ids = numpy.array([tokenizer.encode(sys.argv[3], padding=None).ids], dtype=numpy.int64)
model = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
model.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0].mean(axis=1)
"""


def family_memory(pid):
    """Resident bytes of a process and its descendants together; 0 where there is no /proc."""
    total = 0
    with suppress(OSError):
        total = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(family_memory, children.read_text().split()))
    return total


def run(argv, env, cwd):
    """One whole process. Its peak memory is sampled too, since the kernel's own figure does not add up workers."""
    peaks, ended = [0], threading.Event()

    def watch():
        while not ended.wait(0.05):
            peaks.append(family_memory(process.pid))

    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        process = subprocess.Popen(argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        threading.Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        stdout, stderr = out.read().decode(errors="replace"), err.read().decode(errors="replace")
    if process.returncode:
        sys.exit(f"{' '.join(map(str, argv))[:200]} exited with {process.returncode}:\n{stderr[-2000:]}")
    peak = max(*peaks, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return {"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "peak": peak, "out": stdout, "err": stderr}


def files_of(folder):
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def size_of(folder):
    return sum(size for size, _ in files_of(folder).values())


def emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def process_time(pid):
    """The processor seconds that a running process has used; 0 except on Linux."""
    return time.clock_gettime(~pid << 3 | 2) if sys.platform == "linux" else 0


@contextmanager
def mcp_tools(hippo, **options):
    """Yields a function that times one call of a tool, from writing its request to reading its reply."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*hippo, "mcp"], **options, **pipes) as server:
        numbers = itertools.count(1)

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)

        def ask(method, **params):
            started, used = time.perf_counter(), process_time(server.pid)
            send(id=next(numbers), method=method, params=params)
            reply = server.stdout.readline()
            seconds, cpu = time.perf_counter() - started, process_time(server.pid) - used
            if json.loads(reply).get("result", {"isError": True}).get("isError"):
                sys.exit(f"the MCP server answered {reply[:2000]}")
            return {"seconds": seconds, "cpu": cpu, "peak": family_memory(server.pid), "out": reply}

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "", "version": ""})
        send(method="notifications/initialized")
        yield lambda tool, **arguments: ask("tools/call", name=tool, arguments=arguments)


def real_queries(key, runs):
    """A key's short questions and its long ones, each spread over the whole key."""
    queries = [json.loads(line)["query"] for line in key.read_text().splitlines() if line]
    kinds = {
        "short": [query for query in queries if len(query.split()) in SHORT],
        "long": [query for query in queries if len(query.split()) > SHORT[-1]],
    }
    return {kind: [some[at * len(some) // runs] for at in range(runs)] for kind, some in kinds.items() if some}


def planted_queries(plants):
    """The planted questions, their last seven words, and their quotes."""
    questions = [plant["question"] for plant in plants]
    short = [" ".join(question.split()[-7:]) for question in questions]
    return {"short": short, "long": questions, "quote": [plant["quote"] for plant in plants]}


class Bench:
    def __init__(self, args):
        self.args = args
        self.folder = args.work / (args.real.name if args.real else f"{args.scale:g}x")
        self.history = args.real / "claude" if args.real else self.folder / "history"
        self.made = {} if args.real else json.loads((self.history / "history.json").read_text())
        self.queries = real_queries(args.key, args.runs) if args.real else planted_queries(self.made["plants"])
        self.saved = self.folder / "results.json"
        self.results = json.loads(self.saved.read_text()) if self.saved.exists() else {}
        self.hippo_home, self.deja_home = self.folder / "hippo-home", self.folder / "deja-home"
        self.user_home = self.folder / "user-home"
        self.user_home.mkdir(parents=True, exist_ok=True)

    def homes(self, home):
        names = {"HOME": home, "HIPPO_HOME": home / ".hippo", "CLAUDE_CONFIG_DIR": home / ".claude"}
        return {name: str(path) for name, path in (names | {"CODEX_HOME": home / ".codex"}).items()}

    def python_env(self):
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        dropped = ("XDG_", "HIPPO_", "CLAUDE", "CODEX", "PYTHONDONTWRITEBYTECODE")
        env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        env.setdefault("HF_HOME", str(cache / "huggingface"))
        # An install has its bytecode; keep it out of a source checkout.
        env |= {"PYTHONPYCACHEPREFIX": str(self.args.work / "bytecode"), "ORT_DISABLE_TELEMETRY": "1"}
        return env | self.homes(self.user_home)

    def python(self, code, *arguments):
        return run([sys.executable, "-c", code, *arguments], self.python_env(), self.user_home)

    def hippo(self, *arguments, home=None, cwd=None, **variables):
        return run([self.args.hippo, *arguments], self.hippo_env(home) | variables, cwd or self.user_home)

    def hippo_env(self, home=None):
        return self.python_env() | {"HIPPO_HOME": str(home or self.hippo_home), "CLAUDE_CONFIG_DIR": str(self.history)}

    @contextmanager
    def mcp_server(self):
        """Yields a function that times one `recall`."""
        # Without this the server would search only the project that it runs in, which has no history.
        (self.hippo_home / "config.toml").write_text("mcp_all_projects = true\n")
        with mcp_tools([self.args.hippo], env=self.hippo_env(), cwd=self.user_home) as call:
            yield lambda query: call("recall", query=query, all_projects=True)

    def deja(self, *arguments):
        self.deja_home.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "DEJA_OFFLINE": "1", "DEJA_CLAUDE_ROOT": str(self.history / "projects")}
        offline = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        return run([*offline, self.args.deja, *arguments], env | self.homes(self.deja_home), self.deja_home)

    def keep(self, name, runs, **facts):
        self.results[name] = {
            "seconds": statistics.median(each["seconds"] for each in runs),
            "cpu": statistics.median(each["cpu"] for each in runs),
            "peak": max(each["peak"] for each in runs),
            "runs": len(runs),
            "when": time.strftime("%Y-%m-%d %H:%M"),
            **facts,
        }
        self.saved.write_text(json.dumps(self.results, indent=1))

    def side_by_side(self, commands, rounds, warm=True):
        """The commands take turns, so that a busy moment slows them all. Each is handed the round's number."""
        runs = {name: [] for name in commands}
        for number in range(-1 if warm else 0, rounds):
            for name, command in commands.items():
                result = command(number)
                runs[name] += [result] if number >= 0 else []
        return runs

    def first_ingest(self, steps):
        home, commands = self.folder / "ingest-home", {}
        if "ingest" in steps:
            self.hippo("ingest", "--no-vectors", home=emptied(home), CLAUDE_CONFIG_DIR=str(self.user_home))
            self.python(BARE_JSON, self.history)  # Fills the page cache for all three.
            commands["bare JSON pass"] = lambda _: self.python(BARE_JSON, self.history)
            commands["ingest --no-vectors"] = lambda _: self.hippo(
                "ingest", "--no-vectors", "--json", home=emptied(home)
            )
        if "deja-index" in steps:
            commands["deja index"] = lambda _: emptied(self.deja_home) and self.deja("index", "--quiet")
        for name, runs in self.side_by_side(commands, self.args.long_runs, warm=False).items():
            facts = {"size": size_of(self.deja_home)} if name == "deja index" else {}
            if name == "ingest --no-vectors":
                facts = {"turns": json.loads(runs[-1]["out"])["turns"], "size": size_of(home)}
                if facts["turns"] != self.made.get("turns", facts["turns"]):
                    sys.exit(f"hippo ingested {facts['turns']:,} turns of {self.made['turns']:,}")
            self.keep(name, runs, **facts)
        emptied(home)

    def words(self):
        """Start the home that is searched afresh, with no vectors."""
        self.results.pop("vectors", None)
        self.saved.write_text(json.dumps(self.results, indent=1))
        self.hippo("ingest", "--no-vectors", home=emptied(self.hippo_home))

    def vectors(self):
        self.words()
        self.python(FIND_ENCODER)
        if self.args.stand_in_vectors:
            script = [sys.executable, Path(__file__).with_name("stand_in_vectors.py"), self.hippo_home]
            result = run(script, self.python_env(), self.user_home)
            self.keep("vectors", [result], stand_ins=int(result["out"]), size=size_of(self.hippo_home))
            return
        result = self.hippo("ingest", "--json")
        self.keep("vectors", [result], vectors=json.loads(result["out"])["vectors"], size=size_of(self.hippo_home))

    def idle(self):
        ingest = ["ingest"] if "vectors" in self.results else ["ingest", "--no-vectors"]
        self.hippo(*ingest)
        before = files_of(self.hippo_home)
        commands = {
            "--version": lambda _: self.hippo("--version"),
            "ingest, nothing new": lambda _: self.hippo(*ingest),
        }
        runs = self.side_by_side(commands, self.args.runs)
        changed = {path.name for path, _ in before.items() ^ files_of(self.hippo_home).items()}
        self.keep("--version", runs["--version"])
        self.keep("ingest, nothing new", runs["ingest, nothing new"], written=sorted(changed))

    def recall(self):
        def asking(kind, program, *arguments, **variables):
            queries = self.queries[kind]
            return lambda number: program(*arguments, queries[number % len(queries)], **variables)

        with self.mcp_server() as ask:
            for kind in self.queries:
                searches = {"recall": ["recall"]} | (
                    {} if kind == "quote" else {"recall --words": ["recall", "--words"]}
                )
                commands = {name: asking(kind, self.hippo, *search) for name, search in searches.items()}
                commands["recall over MCP"] = asking(kind, ask)
                if self.args.deja and self.deja_home.exists():
                    commands["deja search"] = asking(kind, self.deja, "search")
                for name, runs in self.side_by_side(commands, self.args.runs).items():
                    facts = {}
                    if "quote" in self.queries:
                        quotes = zip(itertools.cycle(self.queries["quote"]), runs, strict=False)
                        facts["found"] = sum(quote in " ".join(result["out"].split()) for quote, result in quotes)
                    if name in searches:
                        traced = asking(kind, self.hippo, *searches[name], PYTHONPROFILEIMPORTTIME="1")
                        facts["model"] = sum("onnxruntime" in traced(number)["err"] for number in range(5))
                    self.keep(f"{name}, {kind}", runs, **facts)

    def context(self):
        encoder = self.python(FIND_ENCODER)["out"].splitlines()
        workspace, home = self.args.work / "workspace", emptied(self.folder / "context-home")

        def context(_):
            return self.hippo("context", "--task", TASK, home=home, cwd=workspace)

        self.keep("context, empty note cache", [context(0)])
        commands = {"bare encoder": lambda _: self.python(BARE_ENCODER, *encoder, TASK), "context --task": context}
        for name, runs in self.side_by_side(commands, self.args.runs).items():
            self.keep(name, runs)


def program(name):
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return os.path.abspath(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hippo", type=program, default=str(Path(sys.executable).with_name("hippo")))
    parser.add_argument("--deja", type=program, help="deja-vu's binary; it runs under Linux's unshare, with no network")
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--real", type=lambda path: Path(path).resolve(), help="a project laid out as for real.py")
    parser.add_argument("--key", type=Path, help="that project's recall key, for its questions")
    parser.add_argument("--only", nargs="*", choices=STEPS, default=STEPS, help="with no step, only print the report")
    parser.add_argument("--skip", nargs="+", choices=STEPS, default=())
    parser.add_argument("--fresh", action="store_true", help="drop the searched home, as after a change of format")
    parser.add_argument("--stand-in-vectors", action="store_true", help="random vectors, instead of long encoding")
    parser.add_argument("--runs", type=int, default=10, help="runs of each quick command")
    parser.add_argument("--long-runs", type=int, default=3, help="runs of each first ingest")
    args = parser.parse_args()
    steps = set(args.only) - set(args.skip) - (set() if args.deja else {"deja-index"})

    if bool(args.real) != bool(args.key):
        parser.error("--real and --key go together")
    if args.real:
        steps.discard("context")
    else:  # in a process of its own, because a child's peak memory starts from its parent's
        generator = Path(__file__).with_name("history.py")
        subprocess.run([sys.executable, generator, "--work", args.work, "--scale", str(args.scale)], check=True)
    bench = Bench(args)
    bench.first_ingest(steps)
    if "vectors" in steps:
        bench.vectors()
    elif args.fresh or (steps & {"idle", "recall"} and not bench.hippo_home.exists()):
        bench.words()
    for step in ("idle", "recall", "context"):
        if step in steps:
            getattr(bench, step)()

    print(
        f"Machine: {os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )
    print(report(bench.results))


if __name__ == "__main__":
    main()
