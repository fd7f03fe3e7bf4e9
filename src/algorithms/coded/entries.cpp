#include "algorithms/coded/entries.hpp"

namespace tutti {

std::vector<Algorithm> coded_algorithms() { return {coded::max_digits(), coded::packed_sum()}; }

}  // namespace tutti
