#pragma once

#include <fmt/format.h>

#include <string_view>

#include "harness/job.hpp"

namespace tutti::bench {

/// A line for `median_table` in common.sh.
inline void say_figure(std::string_view label, double value) {
  say(fmt::format("{}\t{:.6f}\n", label, value));
}

}  // namespace tutti::bench
