"""Runs the steps of action.yml as a runner would, with folders for GitHub's cache and artifacts, and a mock API."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

TOP, HERE = Path(__file__).resolve().parents[2], Path.cwd()
ACTION = yaml.safe_load((TOP / "action.yml").read_text())
ORIGIN, PROJECT, CACHE, ARTIFACTS = HERE / "origin", HERE / "a project", HERE / "cache", HERE / "artifacts"
HANG, HANGING, CLEANED = HERE / "hang", HERE / "hanging", HERE / "cleaned"

SUITE = """
[[benchmark]]
name = "nap"
command = "sh nap.sh"
cleanup = 'touch "$MARKS/cleaned"'
matrix = { number = [1, 2] }
"""
NAP = """
env | grep -q s3cret && exit 9
if [ "$RUNPROOF_ITERATION" = 2 ] && rm "$MARKS/hang" 2>/dev/null; then
    echo $$ >"$MARKS/pid" && mv "$MARKS/pid" "$MARKS/hanging"
    exec sleep 600
fi
"""
# Stands in for a build that takes minutes.
CARGO = """#!/bin/sh
while [ "$1" != --root ]; do shift; done
install -D "$RUNPROOF" "$2/bin/runproof" && echo built >>"$MARKS/builds"
"""


class Api(BaseHTTPRequestHandler):
    passes, comments, is_permitted = [], [{"id": 1, "body": "Looks good"}], True

    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path, _, query = self.path.removeprefix("/repos/team/shop/").partition("?")
        match self.command, path.split("/"):
            case _ if not Api.is_permitted or self.headers["Authorization"] != "Bearer s3cret":
                return self.send_error(403)
            case "GET", ["actions", "runs", _]:
                reply = {"workflow_id": 8}
            case "GET", ["actions", "workflows", "8", "runs"]:
                reply = {"workflow_runs": [{"event": event} for event in Api.passes]}
            case "GET", ["issues", "7", "comments"]:
                page = int(query.rpartition("=")[2])
                reply = Api.comments[page - 1 : page]
            case "POST", ["issues", "7", "comments"]:
                Api.comments.append(reply := body | {"id": len(Api.comments) + 1})
            case "PATCH", ["issues", "comments", number]:
                Api.comments[int(number) - 1] |= (reply := body)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = answer


class Job:
    """One use of the action, on a runner with an empty temporary folder and a checkout of depth 1."""

    def __init__(self, event, run_id, payload=None, **inputs):
        shutil.rmtree(PROJECT, ignore_errors=True)
        git("clone", "--quiet", "--depth=1", ORIGIN.as_uri(), PROJECT)
        (HERE / "event.json").write_text(json.dumps(payload or {}))
        self.temp, self.artifacts = HERE / "runner", ARTIFACTS / str(run_id)
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir()
        (self.temp / "summary").touch()
        defaults = {name: one["default"] for name, one in ACTION["inputs"].items()}
        given = defaults | {"program": os.environ["RUNPROOF"], "token": "s3cret"} | inputs
        self.context = {f"inputs.{name}": value for name, value in given.items()}
        self.context |= {"runner.temp": str(self.temp), "github.run_id": str(run_id), "github.run_attempt": "1"}
        self.env = os.environ | {
            "GITHUB_ACTION_PATH": str(HERE / "action"),
            "GITHUB_API_URL": f"http://127.0.0.1:{SERVER.server_port}",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(HERE / "event.json"),
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_RUN_NUMBER": str(run_id),
            "no_proxy": "127.0.0.1",
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_TEMP": str(self.temp),
            "MARKS": str(HERE),
            "PATH": f"{HERE / 'bin'}:{os.environ['PATH']}",
        }
        self.exits = []
        for step in ACTION["runs"]["steps"]:
            if self.is_due(step.get("if", "")):
                (self.run if "run" in step else self.use)(step)
        self.failures = [code for code in self.exits if code]
        self.summary = (self.temp / "summary").read_text()

    def fill(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: self.context[found[1]], str(text))

    def is_due(self, condition):
        terms = condition.split(" && ") if condition else []
        tests = [re.fullmatch(r"(\S+) (==|!=) '(.*)'", term).groups() for term in terms if term != "always()"]
        holds = all((self.context.get(name, "") == value) == (sign == "==") for name, sign, value in tests)
        return holds and ("always()" in terms or not any(self.exits))

    def run(self, step):
        assert "${{" not in step["run"], "inputs reach scripts through the environment"
        with tempfile.NamedTemporaryFile("r") as outputs:
            env = self.env | {name: self.fill(value) for name, value in step.get("env", {}).items()}
            process = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=PROJECT,
                env=env | {"GITHUB_OUTPUT": outputs.name},
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            # A workload that hangs has its job cancelled.
            while process.poll() is None:
                if HANGING.exists():
                    self.cancelled = HANGING.read_text().strip()
                    HANGING.unlink()
                    process.send_signal(signal.SIGINT)
                time.sleep(0.02)
            self.exits.append(process.returncode)
            for name, value in (line.rstrip("\n").split("=", 1) for line in outputs):
                self.context[f"steps.{step.get('id')}.outputs.{name}"] = value

    def use(self, step):
        given = {name: self.fill(value) for name, value in step["with"].items()}
        path = Path(given["path"])
        match step["uses"].split("@")[0]:
            case "actions/cache/save":
                shutil.copytree(path, CACHE / given["key"], symlinks=True)
            case "actions/cache/restore":
                for latest in sorted(CACHE.glob(given.get("restore-keys", given["key"]) + "*"))[-1:]:
                    shutil.copytree(latest, path, symlinks=True, dirs_exist_ok=True)
                    hit = str(latest == CACHE / given["key"]).lower()
                    self.context[f"steps.{step.get('id')}.outputs.cache-hit"] = hit
            case "actions/upload-artifact":
                # Artifacts keep neither modes nor links.
                self.evidence = self.artifacts / given["name"]
                shutil.copytree(path, self.evidence, copy_function=shutil.copyfile)
            case "actions/download-artifact":
                for artifact in self.artifacts.glob(given["pattern"]):
                    shutil.copytree(artifact, path / artifact.name)
            case other:
                raise AssertionError(f"nothing stands in for {other}")

    def statuses(self):
        return [json.loads(path.read_text())["status"] for path in sorted(self.evidence.glob("runs/*/report.json"))]


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ORIGIN, text=True).strip()


def commit(last_line):
    (ORIGIN / "nap.sh").write_text(NAP + last_line + "\n")
    git("add", ".")
    git("commit", "--quiet", "--message", last_line)
    return git("rev-parse", "HEAD")


def pull_request(base, head):
    return {"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head}}}


def bad_inputs_start_nothing():
    for inputs in [{"mode": "fly"}, {"shard": "$(touch x)"}, {"name": "../x"}, {"folder": "absent"}]:
        assert Job("schedule", 1, **inputs).exits == [2], inputs


def shards_are_joined_and_the_store_is_carried():
    for night in (2, 3):
        for shard in ("1/2", "2/2"):
            job = Job("schedule", night, shard=shard, arguments="--runs 5\n--threshold 100%")
            assert (job.failures, job.statuses()) == ([], ["checks_passed"]), job.exits
        job = Job("schedule", night, mode="join")
        assert not job.failures and "none is missing" in job.summary, (job.exits, job.summary)
        assert (job.evidence / "history.html").exists()
    assert len(list(CACHE.glob("runproof/store/3-1/runs/*"))) == 4


def a_cancelled_shard_keeps_its_evidence_and_is_missed():
    HANG.touch()
    CLEANED.unlink()
    job = Job("schedule", 4, shard="1/2")
    assert job.failures in ([130], [-signal.SIGINT]) and job.statuses() == ["interrupted"], job.exits
    assert CLEANED.exists() and not Path("/proc", job.cancelled).exists()
    job = Job("schedule", 4, mode="join")
    assert job.failures == [1] and "missing: 1 and 2" in job.summary, (job.exits, job.summary)


def a_slow_pull_request_fails_the_gate():
    """The slow commit is not the last, and the base is not in the clone."""
    base = git("rev-parse", "HEAD")
    commit("sleep 0.2")
    head = commit("sleep 0.2 # a comment")
    for run_id, event, payload, inputs in [
        (40, "pull_request", pull_request(base, head), {}),
        (41, "merge_group", {"merge_group": {"base_sha": base}}, {}),
        (42, "pull_request", pull_request(head, head), {"base": "HEAD~2"}),
    ]:
        job = Job(event, run_id, payload, **inputs)
        assert job.failures == [4] and "slower" in job.summary, (job.exits, job.summary)
        assert list(job.evidence.glob("reports/*/junit.xml")) and not list(CACHE.glob(f"runproof/store/{run_id}-*"))
    assert [one["body"] for one in Api.comments] == ["Looks good", "<!-- runproof: runproof -->\n" + job.summary]
    return base


def a_merge_is_judged_against_its_target_even_without_a_comment(stale_base):
    git("checkout", "--quiet", "-b", "topic")
    head = commit("sleep 0.2 # another comment")
    git("checkout", "--quiet", "-")
    git("merge", "--quiet", "--no-ff", "--no-edit", "topic")
    Api.is_permitted = False
    job = Job("pull_request", 43, pull_request(stale_base, head), arguments="--threshold 100%")
    Api.is_permitted = True
    assert not job.failures, (job.exits, job.summary)


def a_long_summary_is_cut():
    program = HERE / "wordy"
    script = 'case $* in *markdown) yes "| row |" | head -n 200000;; *) exec "$RUNPROOF" "$@";; esac'
    program.write_text(f"#!/bin/sh\n{script}")
    program.chmod(0o755)
    job = Job("pull_request", 44, pull_request(*[git("rev-parse", "HEAD")] * 2), program=str(program))
    assert 900_000 < len(job.summary.encode()) < 1 << 20 and job.summary.endswith("artifact.\n")
    assert len(Api.comments) == 2 and 50_000 < len(Api.comments[1]["body"]) < 65_536


def an_empty_store_is_no_first_night_once_the_workflow_has_passed():
    def night(run_id, **inputs):
        job = Job("schedule", run_id, name=f"other{run_id}", arguments="--runs 1", **inputs)
        return job.failures, bool(list(CACHE.glob(f"other{run_id}/store/*")))

    Api.passes = ["pull_request"]
    assert night(60) == ([], True)
    Api.is_permitted = False
    assert night(61) == ([6], False)
    Api.passes, Api.is_permitted = ["schedule"], True
    assert night(62) == night(63, mode="join") == ([6], False)
    assert night(64, **{"new-history": "true"}) == ([], True)


def the_program_is_built_once_even_if_the_gate_fails():
    cargo = HERE / "bin" / "cargo"
    cargo.parent.mkdir()
    cargo.write_text(CARGO)
    cargo.chmod(0o755)
    for run_id in (51, 52):
        assert Job("pull_request", run_id, program="", arguments="--no-such-flag").failures == [2]
    assert (HERE / "builds").read_text() == "built\n"


def a_slow_night_fails_against_the_carried_history():
    job = Job("schedule", 6, arguments="--runs 8")
    assert job.failures == [4] and "it came with" in job.summary, (job.exits, job.summary)
    assert not Job("workflow_dispatch", 7, mode="acknowledge", note="The price of sleep").failures
    assert not Job("schedule", 8, arguments="--runs 1").failures


def a_failed_night_keeps_its_evidence():
    commit("echo out of cheese; exit 1")
    job = Job("schedule", 9)
    assert (job.failures, job.statuses()) == ([1], ["failed"]), job.exits
    assert any("out of cheese" in log.read_text() for log in job.evidence.glob("runs/**/worker.log"))


shutil.copytree(TOP / "recipes", HERE / "action" / "recipes")
SERVER = HTTPServer(("127.0.0.1", 0), Api)
threading.Thread(target=SERVER.serve_forever, daemon=True).start()
ORIGIN.mkdir()
git("init", "--quiet")
(ORIGIN / "runproof.toml").write_text(SUITE)
commit("sleep 0.01")
bad_inputs_start_nothing()
shards_are_joined_and_the_store_is_carried()
a_cancelled_shard_keeps_its_evidence_and_is_missed()
a_merge_is_judged_against_its_target_even_without_a_comment(a_slow_pull_request_fails_the_gate())
a_long_summary_is_cut()
an_empty_store_is_no_first_night_once_the_workflow_has_passed()
the_program_is_built_once_even_if_the_gate_fails()
a_slow_night_fails_against_the_carried_history()
a_failed_night_keeps_its_evidence()
