// Runs one segment of a coded all-reduce on real values, in one thread.
#pragma once

#include <cstddef>
#include <vector>

#include "algorithms/catalogue.hpp"

namespace tutti::test {

using Bytes = std::vector<std::byte>;

struct Outcome {
  std::vector<Bytes> outputs;
  std::size_t most_bytes_sent = 0;  ///< By one rank, without the lengths that open its messages.
};

/// One input for each rank. Ranks take turns through the instruction sets that this CPU has, as
/// unlike hosts would.
Outcome interpret(const Algorithm& algorithm, const Parameters& parameters, Operation operation,
                  const std::vector<Bytes>& inputs);

}  // namespace tutti::test
