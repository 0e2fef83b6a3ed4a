from pathlib import Path


def test_sum(benchmark):
    benchmark(sum, range(int(Path("size").read_text())))
