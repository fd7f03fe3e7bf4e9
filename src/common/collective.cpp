#include "common/collective.hpp"

#include <string>

#include "common/text.hpp"

namespace tutti {
namespace {

constexpr std::array<std::string_view, collective_count> names = {
    "allreduce",      "allgather",
    "alltoall",       "barrier",
    "bcast",          "reduce",
    "gather",         "gatherv",
    "scatter",        "scatterv",
    "allgatherv",     "alltoallv",
    "reduce_scatter", "reduce_scatter_block",
    "scan",           "exscan"};

}  // namespace

std::string_view name_of(Collective collective) { return names[index_of(collective)]; }

Collective parse_collective(std::string_view name) {
  constexpr std::string_view prefix = "mpi_";
  name = trimmed(name);
  if (same_name(name.substr(0, prefix.size()), prefix)) {
    name.remove_prefix(prefix.size());
  }
  return all_collectives[parse_name(name, names, "collective")];
}

}  // namespace tutti
