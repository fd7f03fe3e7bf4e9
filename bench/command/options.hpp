// The command line of tutti-bench: OSU's flags, and a few of our own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/collective.hpp"
#include "common/operation.hpp"

namespace tutti::bench {

struct Benchmark {
  enum class Kind : std::uint8_t { collective, latency, bandwidth };
  Kind kind = Kind::collective;
  Collective collective = Collective::allreduce;
  CallForm form = CallForm::blocking;

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] bool is_collective() const { return kind == Kind::collective; }
  [[nodiscard]] bool is_reduction() const { return is_collective() && reduces(collective); }
  [[nodiscard]] bool has_size() const {
    return !is_collective() || collective != Collective::barrier;
  }
};

/// A count of iterations that may depend on the size.
struct Iterations {
  /// The first whose size is not exceeded holds, or else the last. Empty if none was given.
  std::vector<std::pair<std::uint64_t, int>> up_to_bytes;

  [[nodiscard]] int at(std::uint64_t bytes, int otherwise) const;
};

struct Options {
  std::vector<Benchmark> benchmarks;
  std::optional<std::uint64_t> min_bytes;
  std::optional<std::uint64_t> max_bytes;
  double size_factor = 2;
  Iterations iterations;
  Iterations warmup;
  std::uint64_t memory_limit_bytes = 512 << 20;
  std::vector<Element> elements;  ///< Empty for each benchmark's default.
  std::vector<int> percentiles;
  int test_calls = 0;  ///< While a non-blocking call overlaps a computation.
  int root = 0;
  bool rotates_root = false;
  bool is_full = false;
  bool validates = false;
  bool is_in_place = false;
  bool compares = false;
  bool sweeps = false;
  bool is_fresh = false;
  bool is_strided = false;
  std::optional<bool> is_one_by_one;  ///< None to go by the collective.
  std::string json_file;
  std::string text_to_show;  ///< Help or the version, instead of a run.

  [[nodiscard]] std::vector<Element> elements_for(const Benchmark& benchmark) const;
  /// Whole elements, ascending. Throws an InputError if there are none.
  [[nodiscard]] std::vector<std::uint64_t> sizes_for(const Benchmark& benchmark,
                                                     std::size_t element_bytes) const;
};

/// `arguments` are without the program's name. Throws InputError.
Options parse_options(std::vector<std::string> arguments);

}  // namespace tutti::bench
