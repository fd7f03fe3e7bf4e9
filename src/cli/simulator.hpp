// The work of `tutti simulate` is in a module, as loading SimGrid would slow every `tutti run`.
#pragma once

#include <string>
#include <vector>

#include "simulate/simulation.hpp"

namespace tutti::cli {

inline constexpr int most_hosts_for_all_algorithms = 1024;
inline constexpr int usual_hosts = 16;

struct SimulateOptions {
  std::string collective;
  std::string topology = "switch";
  std::string bytes = "0";
  int hosts = 0;
  std::string op = "float-sum";
  std::string table;
  std::vector<std::string> algorithms;
  long most_messages = simulate::usual_most_messages;
};

extern "C" [[gnu::visibility("default")]] void tutti_simulate(const SimulateOptions& options);

}  // namespace tutti::cli
