#include <benchmark/benchmark.h>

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
}

int main(int argc, char **argv) {
    benchmark::RegisterBenchmark("Sum", Sum)->Unit(benchmark::kMillisecond);
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
}
