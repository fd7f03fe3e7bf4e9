#include "check/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/proofs.hpp"
#include "check/scenes.hpp"

namespace tutti {
namespace {

constexpr std::size_t most_steps_in_a_case = 8 << 20;
/// With many ranks, variants and then scenes take turns: each rank count starts at another one, and
/// goes on until it has spent this many steps.
constexpr std::size_t steps_for_a_problem = 4 << 10;
constexpr std::size_t steps_for_a_sampled_rank_count = 400 << 10;
constexpr int most_ranks_with_forced_values = 7;
constexpr std::int64_t forced_values = 8;

struct Reduction {
  std::string_view name;
  Order order;
  std::optional<Operation> operation;
};

/// The strictest first, as its proof then holds for the same schedules under the others.
constexpr std::array<Reduction, 5> reductions = {{
    {"reproducible", Order::tree, Operation{Op::sum, Element::float64}},
    {"non-commutative op", Order::rank, std::nullopt},
    {"float sum", Order::same_bits, Operation{Op::sum, Element::float64}},
    {"integer sum", Order::any, Operation{Op::sum, Element::int64}},
    {"float max", Order::any, Operation{Op::max, Element::float32}},
}};

std::set<int> roots_for(Collective collective, int rank_count) {
  if (!is_rooted(collective)) {
    return {0};
  }
  if (rank_count > exhaustive_ranks) {
    return {rank_count % 4 == 0 ? 0 : rank_count / (rank_count % 4) - 1};
  }
  return {0, 1, rank_count / 2, rank_count - 1};
}

std::vector<std::uint64_t> sizes_for(Collective collective) {
  if (lacks_common_size(collective) || collective == Collective::barrier) {
    return {0};
  }
  return {1 << 20, 64, 8};
}

template <typename Item>
std::vector<Item> starting_in_turn(std::vector<Item> items, int turn) {
  std::rotate(items.begin(), items.begin() + turn % std::ssize(items), items.end());
  return items;
}

class Sweeper {
 public:
  explicit Sweeper(const Algorithm& algorithm) : algorithm_(algorithm) {}

  void try_rank_count(int ranks) {
    const bool is_sampled = ranks > unsampled_ranks;
    const std::size_t steps_before = steps_spent_;
    for (const Scene& scene : starting_in_turn(scenes_of(ranks), is_sampled ? ranks : 0)) {
      if (!is_sampled || steps_spent_ - steps_before < steps_for_a_sampled_rank_count) {
        try_scene(scene);
      }
    }
  }

  SweepResult finish() && { return std::move(result_); }

 private:
  void try_scene(const Scene& scene) {
    samples_in_scene_.clear();
    Problem problem{.collective = algorithm_.collective,
                    .layout = &scene.layout,
                    .has_shared_memory = scene.has_shared_memory};
    const std::string where = fmt::format("{} ranks, {}", problem.rank_count(), scene.name);
    if (!reduces(problem.collective)) {
      try_problem(problem, where);
      return;
    }
    for (const Reduction& reduction : reductions) {
      problem.order = reduction.order;
      problem.operation = reduction.operation;
      const bool is_served = try_problem(problem, fmt::format("{}, {}", where, reduction.name));
      if (is_served && reduction.order == Order::any) {
        return;
      }
    }
  }

  [[nodiscard]] std::vector<Parameters> settings_for(Problem problem) const {
    std::set<Parameters> settings;
    for (const std::uint64_t bytes : sizes_for(problem.collective)) {
      problem.bytes = bytes;
      const std::vector<Parameters> variants = variants_of(algorithm_, problem);
      settings.insert(variants.begin(), variants.end());
    }
    if (problem.rank_count() <= most_ranks_with_forced_values) {
      settings.emplace();
      for (const Parameter& parameter : algorithm_.parameters) {
        const std::int64_t most = parameter.names.empty()
                                      ? parameter.most
                                      : static_cast<std::int64_t>(parameter.names.size()) - 1;
        for (std::int64_t nth = 0; nth < forced_values; ++nth) {
          settings.insert({{parameter.key, std::min(parameter.least + nth, most)}});
        }
        settings.insert({{parameter.key, most}});
      }
    }
    return starting_in_turn<Parameters>({settings.begin(), settings.end()}, problem.rank_count());
  }

  /// Gives the problem the largest size that is served, if there is one.
  bool fit_size(Problem& problem, const Parameters& parameters) const {
    return std::ranges::any_of(sizes_for(problem.collective), [&](std::uint64_t bytes) {
      problem.bytes = bytes;
      return refusal_of(algorithm_, problem, parameters).empty();
    });
  }

  bool try_problem(Problem problem, const std::string& where) {
    bool is_served = false;
    const std::size_t steps_before = steps_spent_;
    for (const Parameters& parameters : settings_for(problem)) {
      if (problem.rank_count() > exhaustive_ranks &&
          steps_spent_ - steps_before > steps_for_a_problem) {
        break;
      }
      for (const int root : roots_for(problem.collective, problem.rank_count())) {
        problem.root = root;
        if (fit_size(problem, parameters)) {
          is_served = true;
          if (is_worth_trying(problem, parameters)) {
            try_case(problem, parameters, where);
          }
        }
      }
    }
    return is_served;
  }

  /// With many ranks, a case is left out where the first, a middle and the last rank do just what
  /// they did in an earlier one, whose op was as strict or stricter.
  bool is_worth_trying(const Problem& problem, const Parameters& parameters) {
    const int ranks = problem.rank_count();
    if (ranks <= exhaustive_ranks) {
      return true;
    }
    std::vector<Schedule> sample;
    for (const int rank : {0, ranks / 3, ranks - 1}) {
      sample.push_back(schedule_of(algorithm_, problem, parameters, rank));
    }
    const std::size_t steps = sample[1].steps.size() * proofs::at(ranks);
    const bool is_oversized = steps > most_steps_in_a_case;
    const bool is_new = samples_in_scene_.insert(proofs::fingerprint(sample)).second;
    // A repeat is charged too, or each op would reach further variants.
    steps_spent_ += is_oversized ? 0 : steps;
    result_.oversized_cases += is_new && is_oversized ? 1 : 0;
    return is_new && !is_oversized;
  }

  void try_case(const Problem& problem, const Parameters& parameters, std::string where) {
    ++result_.cases;
    result_.most_ranks = problem.rank_count();
    const Verdict verdict = checker_.check(algorithm_, problem, parameters);
    if (verdict.is_sound()) {
      return;
    }
    if (is_rooted(problem.collective)) {
      where += fmt::format(", root {}", problem.root);
    }
    if (parameters != Parameters{}) {
      where += ", " + format_parameters(parameters, algorithm_.parameters);
    }
    for (const Fault& fault : verdict.faults) {
      result_.failures.push_back({where, fault});
    }
  }

  const Algorithm& algorithm_;
  Checker checker_;
  std::set<std::uint64_t> samples_in_scene_;
  std::size_t steps_spent_ = 0;
  SweepResult result_;
};

}  // namespace

SweepResult sweep(const Algorithm& algorithm, int most_ranks,
                  const std::function<void(int ranks)>& on_rank_count) {
  Sweeper sweeper{algorithm};
  for (const int rank_count : rank_counts(most_ranks)) {
    if (on_rank_count) {
      on_rank_count(rank_count);
    }
    sweeper.try_rank_count(rank_count);
  }
  return std::move(sweeper).finish();
}

}  // namespace tutti
