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
    state.SetBytesProcessed(state.iterations() << 20);
    state.counters["allocs"] = benchmark::Counter(size * state.iterations(), benchmark::Counter::kAvgIterations);
    state.counters["numbers"] = size;
    // This is written as a bare word, which is no JSON.
    state.counters["hit_rate"] = NAN;
}

int main(int argc, char **argv) {
    benchmark::RegisterBenchmark("Sum", Sum)->Unit(benchmark::kMillisecond);
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
}
