#include "calibrate/mpi_track.hpp"

#include <fmt/format.h>

#include "calibrate/job.hpp"
#include "common/text.hpp"
#include "harness/race.hpp"
#include "harness/timing.hpp"

namespace tutti::calibrate {
namespace {

constexpr int narrow_bits = 8;
constexpr int wide_bits = 63;
constexpr int progress_lines = 15;

/// With no rounds, it ends the races.
struct Order {
  bench::Case shape;
  bench::Effort effort{.rounds = 0};
};

/// Rank 0's order, with its picks on a line each.
std::optional<std::vector<bench::Standing>> take_part(Order order, std::string picks) {
  order = from_first_rank(order);
  if (order.effort.rounds == 0) {
    return std::nullopt;
  }
  picks = from_first_rank(std::move(picks));
  std::vector<bench::Contender> contenders;
  for (const std::string_view pick : split(picks, "\n")) {
    contenders.push_back(pick == host_name
                             ? bench::Contender{bench::Side::host}
                             : bench::Contender{bench::Side::tutti, std::string{pick}});
  }
  bench::Workload workload{order.shape, MPI_COMM_WORLD};
  return bench::race(workload, contenders, order.effort);
}

Order order_for(const Heat& heat) {
  Order order{{.collective = heat.collective, .bytes = heat.bytes},
              {.rounds = heat.rounds, .round_seconds = heat.round_seconds}};
  if (heat.op != OpKind::float_sum) {
    order.shape.element = Element::uint64;
    order.shape.op = heat.op == OpKind::min_max ? Op::max : Op::sum;
    order.shape.value_bits = heat.is_narrow ? narrow_bits : wide_bits;
  }
  return order;
}

}  // namespace

std::vector<std::vector<double>> MpiTrack::run(const Heat& heat) {
  show_progress(heat);
  std::string picks;
  for (const Pick& pick : heat.picks) {
    picks += format_pick(pick) + '\n';
  }
  const std::vector<bench::Standing> standings = *take_part(order_for(heat), picks);
  std::vector<std::vector<double>> rounds;
  for (const bench::Standing& standing : standings) {
    const Pick& pick = heat.picks[rounds.size()];
    rounds.push_back(standing.seconds);
    if (pick.algorithm != nullptr && !standing.is_right) {
      warn(fmt::format("{}={} gave a wrong result at {} and gets no rule; please report this",
                       name_of(heat.collective), format_pick(pick), format_size(heat.bytes)));
      rounds.back().clear();
      has_seen_fault_ = true;
    }
  }
  return rounds;
}

double MpiTrack::seconds_left() const {
  return start_seconds_ + budget_seconds_ - bench::now_seconds();
}

void MpiTrack::finish() { take_part({}, {}); }

void MpiTrack::show_progress(const Heat& heat) {
  ++heats_;
  const double spent = budget_seconds_ - seconds_left();
  if (spent >= next_progress_seconds_) {
    fmt::print(stderr, "[{:3.0f} s of {:g}] race {}: {}, {}\n", spent, budget_seconds_, heats_,
               name_of(heat.collective), format_size(heat.bytes));
    next_progress_seconds_ = spent + std::clamp(budget_seconds_ / progress_lines, 1.0, 10.0);
  }
}

void follow_heats() {
  while (take_part({}, {})) {
  }
}

}  // namespace tutti::calibrate
