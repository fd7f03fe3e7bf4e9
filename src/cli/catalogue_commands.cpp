// `tutti algorithms` and `tutti check`: the two commands that walk the catalogue.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include "check/edges.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "common/text.hpp"

namespace tutti::cli {
namespace {

/// Any form's name will do. None for an empty one.
std::optional<Collective> collective_named(const std::string& name) {
  if (const std::optional<std::size_t> call = find_call_name(name)) {
    return collective_at(*call);
  }
  return name.empty() ? std::nullopt : std::optional{parse_collective(name)};
}

/// Empty names stand for all.
std::vector<const Algorithm*> entries_named(const std::string& collective_name,
                                            const std::string& name) {
  const std::optional<Collective> collective = collective_named(collective_name);
  const auto is_unfit = [&](const Algorithm* entry) {
    return collective && has_edges(*collective) && !entry->is_exchange;
  };
  if (!name.empty()) {
    const Algorithm* entry =
        find_algorithm(collective ? chosen_as(*collective) : parse_collective(""), name);
    if (entry == nullptr) {
      throw InputError{"\"host\" stands for the host MPI, which has no schedule to check"};
    }
    if (is_unfit(entry)) {
      throw InputError{fmt::format("{} is no exchange, so it cannot serve {}", entry->name,
                                   name_of(*collective))};
    }
    return {entry};
  }
  std::vector<const Algorithm*> entries;
  for (const Collective each : all_collectives) {
    if (!collective || each == chosen_as(*collective)) {
      std::ranges::remove_copy_if(algorithms_for(each), std::back_inserter(entries), is_unfit);
    }
  }
  return entries;
}

/// An entry's first two columns, as wide as those of the widest entry.
std::string label_of(const Algorithm& entry, const std::vector<const Algorithm*>& entries) {
  std::size_t collective_width = 0;
  std::size_t name_width = 0;
  for (const Algorithm* other : entries) {
    collective_width = std::max(collective_width, name_of(other->collective).size());
    name_width = std::max(name_width, other->name.size());
  }
  return fmt::format("{:{}}  {:{}}", name_of(entry.collective), collective_width, entry.name,
                     name_width);
}

std::string parameters_text(const Algorithm& entry) {
  std::vector<std::string> texts;
  for (const Parameter& parameter : entry.parameters) {
    texts.push_back(fmt::format("{}={}", name_of(parameter.key),
                                parameter.names.empty()
                                    ? fmt::format("{}..{}", parameter.least, parameter.most)
                                    : fmt::to_string(fmt::join(parameter.names, "|"))));
  }
  return texts.empty() ? "" : fmt::format(" [{}]", fmt::join(texts, ", "));
}

void list_algorithms(const std::string& collective) {
  const std::vector<const Algorithm*> entries = entries_named(collective, "");
  for (const Algorithm* entry : entries) {
    fmt::print("{}  {}{}\n", label_of(*entry, entries), entry->description,
               parameters_text(*entry));
  }
}

/// A proof's time grows with the square of the ranks, or faster.
constexpr int most_checked_ranks = 4096;
constexpr int most_ranks_for_many_algorithms = 512;

struct CheckOptions {
  std::string collective;
  std::string algorithm;
  int most_ranks = 16;
};

std::string outcome_of(const SweepResult& result) {
  if (result.cases == 0) {
    return "serves no job this small";
  }
  const std::string cases =
      fmt::format("{} cases, up to {} ranks", result.cases, result.most_ranks);
  if (!result.failures.empty()) {
    return fmt::format("FAILED  {} faults in {}", result.failures.size(), cases);
  }
  return result.oversized_cases == 0 ? "proved  " + cases
                                     : fmt::format("proved  {}; {} more are too large to hold",
                                                   cases, result.oversized_cases);
}

/// The first faults have the fewest ranks, so they are the easiest to follow.
void print_failures(std::vector<Failure> failures, std::size_t most) {
  std::stable_partition(failures.begin(), failures.end(), [](const Failure& failure) {
    return failure.fault.promise != Promise::cost;
  });
  failures.resize(std::min(most, failures.size()));
  for (const Failure& failure : failures) {
    fmt::print("    {}: {}\n", failure.circumstances, failure.fault.message);
  }
}

void check_algorithms(const CheckOptions& options) {
  const std::vector<const Algorithm*> entries =
      entries_named(options.collective, options.algorithm);
  if (options.algorithm.empty() && options.most_ranks > most_ranks_for_many_algorithms) {
    throw InputError{fmt::format(
        "the limit is {} ranks, or {} for one algorithm; name it, as in `tutti check {} {} "
        "--max-ranks {}`",
        most_ranks_for_many_algorithms, most_checked_ranks, name_of(entries.front()->collective),
        entries.front()->name, options.most_ranks)};
  }
  Progress progress{"starting"};
  int proved = 0;
  int failed = 0;
  const auto print = [&](const std::string& label, const SweepResult& result) {
    fmt::print("{}  {}\n", label, outcome_of(result));
    print_failures(result.failures, options.algorithm.empty() ? 3 : 100);
    std::fflush(stdout);
    proved += result.cases > 0 && result.failures.empty() ? 1 : 0;
    failed += result.failures.empty() ? 0 : 1;
  };
  for (const Algorithm* entry : entries) {
    print(label_of(*entry, entries), sweep(*entry, options.most_ranks, [&](int ranks) {
            progress.reach(fmt::format("proving {} {} on {} of up to {} ranks",
                                       name_of(entry->collective), entry->name, ranks,
                                       options.most_ranks));
          }));
  }
  if (has_edges(collective_named(options.collective).value_or(Collective::alltoallw))) {
    progress.reach("proving the pairing of blocks");
    print("the pairing of blocks in alltoallw and neighbor_*", sweep_edges(options.most_ranks));
  }
  fmt::print("{} proved, {} failed\n", proved, failed);
  if (failed > 0) {
    throw CLI::RuntimeError{1};
  }
}

}  // namespace

void add_algorithms_command(CLI::App& app) {
  const auto collective = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("algorithms", "List the algorithms and their parameters");
  command->add_option("COLLECTIVE", *collective, "Only those of this collective");
  command->callback([collective] { list_algorithms(*collective); });
}

void add_check_command(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App* command = app.add_subcommand("check", "Prove every schedule, and its stated cost");
  command->add_option("COLLECTIVE", options->collective, "Only those of this collective");
  command->add_option("ALGORITHM", options->algorithm, "Only this one, with more of its faults");
  command
      ->add_option("--max-ranks", options->most_ranks,
                   fmt::format("The largest job; sampled above 64. Above {}, name an ALGORITHM",
                               most_ranks_for_many_algorithms))
      ->check(CLI::Range(2, most_checked_ranks))
      ->capture_default_str();
  command->callback([options] { check_algorithms(*options); });
}

}  // namespace tutti::cli
