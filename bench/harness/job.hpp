// What the programs that measure on MPI_COMM_WORLD share.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "report/bench_result.hpp"

namespace tutti::bench {

/// Runs `body` between Init and Finalize and returns the exit status. An InputError must be thrown
/// on every rank: it is printed once and gives status 2. Any other exception aborts the job.
int run_job(std::string_view program, int argc, char** argv,
            int (*body)(const std::vector<std::string>& arguments));

/// Prints on rank 0 alone.
void say(std::string_view text, std::FILE* stream = stdout);

/// Collective. If `action` throws an InputError on rank 0, every rank throws one.
void on_first_rank(const std::function<void()>& action);

/// Collective. A result that has no rows yet.
BenchResult describe_run(bool is_fresh, bool is_in_place);

}  // namespace tutti::bench
