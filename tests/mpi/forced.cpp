// The catalogue's entries, forced one after another. Each that runs prints "ran COLLECTIVE NAME".
#include <algorithm>

#include "algorithms/catalogue.hpp"
#include "call.hpp"
#include "common/text.hpp"

namespace suite {
namespace {

std::vector<const Item*> items_for(Collective collective) {
  if (!reduces(collective)) {
    return {&int_sum()};
  }
  return {&predefined_item("MPI_SUM of MPI_INT64_T"), &predefined_item("MPI_MAX of MPI_FLOAT"),
          &predefined_item("MPI_SUM of MPI_DOUBLE"), &composed_maps()};
}

bool ran_with(const std::string& parameters) {
  return std::ranges::all_of(tutti::split(parameters, ":"), [](std::string_view assignment) {
    return last_parameters().find(assignment) != std::string::npos;
  });
}

/// Returns whether the entry ran with each of the given parameters; if not, another served.
bool try_forced(const tutti::Algorithm& entry, const std::string& parameters,
                const std::vector<int>& counts) {
  force(MPI_COMM_WORLD, fmt::format("{}={}{}{}", name_of(entry.collective), entry.name,
                                    parameters.empty() ? "" : ":", parameters));
  bool has_run = false;
  std::uint64_t seed = std::hash<std::string>{}(parameters) % 1000;
  for (const Item* item : items_for(entry.collective)) {
    for (const int count : counts) {
      perform({entry.collective, count, ++seed, MPI_COMM_WORLD, item});
      if (last_algorithm() != entry.name || !ran_with(parameters)) {
        break;
      }
      has_run = true;
      perform({entry.collective, count, ++seed, MPI_COMM_WORLD, item, true, count % 2 == 1});
    }
  }
  return has_run;
}

void try_own_parameters(const tutti::Algorithm& entry) {
  for (const tutti::Parameter& parameter : entry.parameters) {
    const std::int64_t values =
        parameter.names.empty() ? std::min<std::int64_t>(3, parameter.most - parameter.least + 1)
                                : std::ssize(parameter.names);
    for (std::int64_t nth = 0; nth < values; ++nth) {
      try_forced(entry,
                 format_parameters({{parameter.key, parameter.least + nth}}, entry.parameters) +
                     ":segment=256",
                 {301});
    }
  }
}

void try_entry(const tutti::Algorithm& entry) {
  const auto longest = static_cast<int>(number_option("longest", 9001));
  if (!try_forced(entry, "", {1, 30, longest})) {
    return;
  }
  if (!entry.is_short) {
    require(try_forced(entry, "segment=24:window=1", {size_of() * 7 + 1}) &&
                try_forced(entry, "segment=64:window=8", {301}),
            "a forced segment size or window was not obeyed");
    // Ranks can read each other's buffers only within a host, and not on every machine.
    try_forced(entry, "copies=1", {longest});
  }
  try_own_parameters(entry);
  say(fmt::format("ran {} {}", name_of(entry.collective), entry.name));
}

/// All of them, but for `--skip=COLLECTIVE=NAME`.
TEST_CASE(forced, when_named) {
  const std::vector<std::string> skipped = option_values("skip");
  for (const tutti::Algorithm& entry : tutti::catalogue()) {
    const std::string name = fmt::format("{}={}", name_of(entry.collective), entry.name);
    if (std::ranges::count(skipped, name) == 0) {
      try_entry(entry);
    }
  }
  force(MPI_COMM_WORLD, "");
}

/// For jobs with so many ranks that each call is slow.
TEST_CASE(a_few_alltoalls, when_named) {
  perform({Collective::alltoall, 1});
  perform({.collective = Collective::alltoall, .count = 301, .seed = 1});
  perform({.collective = Collective::alltoall, .count = 30, .in_place = true, .mixes_forms = true});
}

}  // namespace
}  // namespace suite
