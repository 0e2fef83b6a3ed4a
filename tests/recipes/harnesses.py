"""Checks the reports that harnesses.sh has left in the current folder."""

import json
from pathlib import Path

import jsonschema
from junitparser import Failure, JUnitXml

TIME = ("ns", "lower")
BUILT_IN = {"wall_ns", "cpu_ns", "user_ns", "system_ns", "peak_memory_bytes", "largest_process_bytes"}
BYTES = ("B/op", "lower")
GO = {"sums.BenchmarkSum": TIME, "sums.BenchmarkSum MB/s": ("MB/s", "higher")}
GOOGLE = {"Sum": TIME, "Sum allocs": ("allocs", "lower"), "Sum bytes_per_second": ("bytes_per_second", "higher")}
JMH = "sums.Sum.sum times=1"
SLOWED = {
    "criterion": {"sum": TIME, "a name too long to share a line with its time": TIME},
    "divan": {"divan::sum::two words": TIME, "divan::sum::two words B/op": BYTES},
    "libtest": {"sum": TIME},
    "bencher": {"sum": TIME},
    "go": GO,
    "go-json": GO,
    "google": GOOGLE,
    "aggregates": GOOGLE,
    "pytest": {"test_sum.py::test_sum": TIME},
    "vitest4": {"sum.bench.js > numbers > sum": TIME},
    "vitest5": {"sum.bench.js > numbers > sum": TIME},
    "jmh": {f"{JMH} thrpt": ("ops/s", "higher"), f"{JMH} avgt": TIME}
    | {f"{JMH} {mode} gc.alloc.rate.norm": BYTES for mode in ["thrpt", "avgt"]},
}
UNCHANGED = {
    "go": {f"sums.BenchmarkSum {unit}": (unit, "lower") for unit in ["B/op", "allocs/op"]},
    "divan": {"divan::sum::two words allocs/op": ("allocs/op", "lower")},
}
UNDIRECTED = (" numbers", " gc.alloc.rate", " gc.count", " gc.time")

NUMBER, TEXT = {"type": "number"}, {"type": "string"}


def record(required, **fields):
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def table(of):
    return {"type": "object", "minProperties": 1, "propertyNames": {"minLength": 1}, "additionalProperties": of}


# Neither tracker's parser is in a package registry, so these state the shapes that they document.
BENCHER = table(table(record(["value"], value=NUMBER, lower_value=NUMBER, upper_value=NUMBER)))
ACTION_BENCHMARK = {
    "type": "array",
    "items": record(["name", "unit", "value"], name=TEXT, unit=TEXT, value=NUMBER, range=TEXT, extra=TEXT),
}


def load(name):
    return json.loads(Path(name).read_text())


def inner_figures():
    return {
        (result["name"], metric): summary
        for result in load("run.json")["results"]
        for metric, summary in result["summary"].items()
        if metric not in BUILT_IN and not metric.endswith(UNDIRECTED)
    }


def units_and_directions_are_right():
    expected = {
        (name, metric): kind
        for metrics_of in (SLOWED, UNCHANGED)
        for name, metrics in metrics_of.items()
        for metric, kind in metrics.items()
    }
    figures = inner_figures()
    found = {key: (one["unit"], one["better"]) for key, one in figures.items()}
    assert found == expected, found
    for key, one in figures.items():
        assert one["n"] == 2, f"{key}: one process is one sample"
        # Some thousands of additions take from 1 µs to 5 ms, so a unit that is misread falls outside.
        if one["unit"] in ("ns", "ops/s"):
            nanoseconds = one["median"] if one["unit"] == "ns" else 1e9 / one["median"]
            assert 1e3 < nanoseconds < 5e6, (key, one)


def each_slowdown_is_caught():
    report = load("compare.json")
    names = {result["label"]: result["name"] for result in report["results"]}
    gating = {(names[one["candidate"]], one["metric"]): one for one in report["comparisons"] if one["gating"]}
    assert not any(metric in BUILT_IN or metric.endswith(UNDIRECTED) for _, metric in gating), gating
    for name, metrics in SLOWED.items():
        for metric, (_, better) in metrics.items():
            one = gating[name, metric]
            assert one["verdict"] == "slower" and (one["ratio"] > 1) == (better == "lower"), one


def junit_fails_only_regressions():
    [passed], [compared] = JUnitXml.fromfile("junit.xml"), JUnitXml.fromfile("compare.xml")
    assert {case.name: case.is_passed for case in passed} == dict.fromkeys(SLOWED, True)
    results = [result for case in compared for result in case.result]
    assert [(type(one), one.type) for one in results] == [(Failure, "regression")] * len(SLOWED), results
    assert (compared.tests, compared.failures) == (2 * len(SLOWED), len(SLOWED))


def trackers_get_each_figure_once():
    figures, bencher = inner_figures(), load("bencher.json")
    jsonschema.validate(bencher, BENCHER)
    assert len(bencher) == len(figures), bencher
    for (name, metric), one in figures.items():
        [(measure, figure)] = bencher[f"{name}/{metric}"].items()
        assert measure == {"ns": "latency", "ops/s": "throughput"}.get(one["unit"], measure)
        assert figure["lower_value"] <= figure["value"] == one["median"] <= figure["upper_value"]
    for file, better in [("customSmallerIsBetter", "lower"), ("customBiggerIsBetter", "higher")]:
        entries = load(f"directions/{file}.json")
        jsonschema.validate(entries, ACTION_BENCHMARK)
        assert sorted((one["name"], one["unit"], one["value"]) for one in entries) == sorted(
            (" - ".join(key), one["unit"], one["median"]) for key, one in figures.items() if one["better"] == better
        )


units_and_directions_are_right()
each_slowdown_is_caught()
junit_fails_only_regressions()
trackers_get_each_figure_once()
