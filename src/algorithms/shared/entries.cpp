#include "algorithms/shared/direct.hpp"

namespace tutti {

std::vector<Algorithm> shared_algorithms() {
  std::vector<Algorithm> entries;
  add_short_entries(entries);
  add_pipelined_entries(entries);
  add_tree_entries(entries);
  return entries;
}

}  // namespace tutti
