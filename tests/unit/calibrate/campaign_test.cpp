// Whole calibrations on made-up machines, whose true times are known.
#include "calibrate/campaign.hpp"

#include <functional>
#include <random>

#include "calibrate/rules.hpp"
#include "tests.hpp"
#include "unit_test.hpp"

namespace tutti::calibrate {
namespace {

/// A time as a multiple of the model's; for the host MPI, of the model's best general algorithm.
using Truth = std::function<double(const Heat&, const Pick&)>;

class MadeUpMachine : public Track {
 public:
  MadeUpMachine(int hosts, int ranks_per_host, const std::string& links, double budget_seconds,
                Truth truth)
      : layout_(Layout::uniform(hosts, ranks_per_host)),
        table_(parse_table("version = 1\n" + links, "")),
        setting_{&layout_,
                 {.table = &table_,
                  .wire = hosts > 1 ? WireKind::fabric : WireKind::none,
                  .can_read_peers = true}},
        seconds_left_(budget_seconds),
        truth_(std::move(truth)) {
    for (const Series& series : run_campaign(setting_, *this)) {
      std::ranges::copy(rules_from(setting_, series), std::back_inserter(table_.rules));
    }
    table_ = parse_table(format_table(table_), "");
  }

  std::vector<std::vector<double>> run(const Heat& heat) override {
    std::uniform_real_distribution noise{0.96, 1.04};
    std::vector<std::vector<double>> rounds;
    for (const Pick& pick : heat.picks) {
      const double seconds = true_seconds(heat, pick);
      rounds.emplace_back(heat.rounds);
      std::ranges::generate(rounds.back(), [&] { return seconds * noise(random_); });
      seconds_left_ -= (heat.rounds + 1) * std::max(seconds, heat.round_seconds);
    }
    return rounds;
  }

  [[nodiscard]] double seconds_left() const override { return seconds_left_; }

  [[nodiscard]] double true_seconds(const Heat& heat, const Pick& pick) const {
    const Candidate candidate =
        pick.algorithm == nullptr
            ? setting_.appraiser({heat.collective}, heat.bytes).ranking().front()
            : setting_.appraiser({heat.collective, heat.op}, heat.bytes).best(pick);
    // The model prices these at one size, whatever theirs.
    const double scale =
        lacks_common_size(heat.collective) ? static_cast<double>(heat.bytes) / (16 << 10) : 1;
    return candidate.seconds() * scale * truth_(heat, pick);
  }

  [[nodiscard]] Choice choice(Collective collective, std::uint64_t bytes,
                              OpKind op = OpKind::float_sum) const {
    return choose(setting_.problem({collective, op}, bytes), setting_.circumstances);
  }

  [[nodiscard]] std::string name(Collective collective, std::uint64_t bytes,
                                 OpKind op = OpKind::float_sum) const {
    return format_pick({choice(collective, bytes, op).pick.algorithm});
  }

 private:
  Layout layout_;
  Table table_;
  Setting setting_;
  double seconds_left_;
  Truth truth_;
  std::mt19937 random_{3};
};

constexpr const char* slow_network = "[[link]]\nkind = 'network'\nts_us = 30\ntw_ns_per_byte = 42";

void no_size_is_left_slower_than_the_host(void**) {
  // The host overtakes Tutti slowly, and falls off a cliff further on.
  const MadeUpMachine machine{
      1, 2, "", 60, [](const Heat& heat, const Pick& pick) {
        const double bytes = static_cast<double>(heat.bytes);
        return pick.algorithm != nullptr ? 1 : bytes > 300e3 ? 1.6 : 0.7 + 1 / (1 + bytes / 3000);
      }};
  for (std::uint64_t bytes = 8; bytes < 64 << 20; bytes += bytes / 7) {
    const Heat call{.bytes = bytes};
    const Pick pick = machine.choice(call.collective, bytes).pick;
    assert_true(machine.true_seconds(call, {}) >= 0.95 * machine.true_seconds(call, pick));
    assert_true(pick.algorithm != nullptr || (bytes > 2000 && bytes < 600'000));
  }
}

void a_tie_goes_to_the_host(void**) {
  const MadeUpMachine machine{2, 1, "", 20, [](const Heat&, const Pick& pick) {
                                return pick.algorithm == nullptr ? 0.98 : 1;
                              }};
  for (const Collective collective : all_collectives) {
    assert_string_equal(machine.name(collective, 3000).c_str(), "host");
  }
}

void races_correct_the_models_parameters(void**) {
  const MadeUpMachine machine{1, 2, "", 60, [](const Heat& heat, const Pick& pick) {
                                const double in_one_copy = heat.bytes > 10'000 ? 0.6 : 3;
                                return pick.algorithm == nullptr               ? 2
                                       : pick.parameters.get(Key::copies) == 1 ? in_one_copy
                                                                               : 1;
                              }};
  assert_int_equal(machine.choice(Collective::allgather, 3 << 20).pick.parameters.get(Key::copies),
                   1);
  assert_string_equal(machine.name(Collective::allgather, 4096).c_str(), "short");
}

void a_slow_link_keeps_to_the_budget_and_gets_the_coded_algorithms(void**) {
  const auto truth = [](double on_wide_sums) {
    return [=](const Heat& heat, const Pick& pick) {
      if (pick.algorithm == nullptr) {
        return 1.7;
      }
      return pick.algorithm->name != "packed-sum" ? 1 : heat.is_narrow ? 0.3 : on_wide_sums;
    };
  };
  // The model expects values of half the width, so this much more is what a plain ring takes.
  const MadeUpMachine machine{4, 1, slow_network, 27, truth(1.85)};
  assert_true(machine.seconds_left() > -0.5);
  constexpr Collective allreduce = Collective::allreduce;
  assert_string_equal(machine.name(allreduce, 2 << 20, OpKind::min_max).c_str(), "max-digits");
  assert_string_equal(machine.name(allreduce, 2 << 20, OpKind::integer_sum).c_str(), "packed-sum");
  for (const Collective collective : all_collectives) {
    assert_contains(machine.choice(collective, 100).reason, "rule");
  }
  const MadeUpMachine costly{4, 1, slow_network, 27, truth(5)};
  assert_string_not_equal(costly.name(allreduce, 2 << 20, OpKind::integer_sum).c_str(),
                          "packed-sum");
}

void what_the_budget_cannot_reach_is_left_to_the_model(void**) {
  const MadeUpMachine machine{
      4, 1, "[[link]]\nkind = 'network'\ntw_ns_per_byte = 4000", 5,
      [](const Heat&, const Pick& pick) { return pick.algorithm == nullptr ? 0.9 : 1; }};
  assert_true(machine.seconds_left() > -0.1);
  assert_string_equal(machine.name(Collective::alltoall, 8).c_str(), "host");
  assert_contains(machine.choice(Collective::alltoall, 1 << 20).reason, "model");
}

}  // namespace
}  // namespace tutti::calibrate

int run_campaign_tests() {
  using namespace tutti::calibrate;
  const CMUnitTest tests[] = {
      cmocka_unit_test(no_size_is_left_slower_than_the_host),
      cmocka_unit_test(a_tie_goes_to_the_host),
      cmocka_unit_test(races_correct_the_models_parameters),
      cmocka_unit_test(a_slow_link_keeps_to_the_budget_and_gets_the_coded_algorithms),
      cmocka_unit_test(what_the_budget_cannot_reach_is_left_to_the_model),
  };
  return cmocka_run_group_tests_name("campaign", tests, nullptr, nullptr);
}
