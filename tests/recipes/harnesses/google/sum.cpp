#include <benchmark/benchmark.h>

#include <cmath>
#include <fstream>

static void Sum(benchmark::State &state) {
    long size = 0;
    std::ifstream("size") >> size;
    while (state.KeepRunning()) {
        long total = 0;
        for (long number = 0; number < size; number++) {
            benchmark::DoNotOptimize(total += number);
        }
    }
    // This is written as a bare word, which is no JSON.
    state.counters["hit_rate"] = NAN;
}

int main(int argc, char **argv) {
    benchmark::RegisterBenchmark("Sum", Sum)->Unit(benchmark::kMillisecond)->ReportAggregatesOnly();
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
}
