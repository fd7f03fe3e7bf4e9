#include "scenario.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cluster.hpp"
#include "dice.hpp"
#include "program_writer.hpp"

namespace tutti::test {
namespace {

/// A job would time a network that no table describes, by the real clock.
constexpr std::string_view plain_table =
    "version = 1\n[[link]]\nkind = 'network'\nts_us = 12\ntw_ns_per_byte = 0.8\ngap_us = 8\n";
constexpr std::string_view long_calls_go_native = "[[rule]]\nmin_size = 100\nalgorithm = 'host'\n";

std::shared_ptr<const Table> random_table(Dice& dice) {
  static const auto plain = load_table(std::string{plain_table});
  static const auto ruled = load_table(fmt::format("{}{}", plain_table, long_calls_go_native));
  return dice.one_in(8) ? ruled : plain;
}

std::vector<Place> random_places(Dice& dice) {
  std::vector<Place> places(dice.one_in(30) ? 1 + dice.below(8U)
                                            : dice.any_of({2U, 2U, 2U, 3U, 3U, 4U}));
  const int most_hosts = dice.any_of({1, 1, 1, 1, 2, 3});
  int hosts = 1;
  for (std::size_t rank = 1; rank < places.size(); ++rank) {
    places[rank].host = dice.below(std::min(hosts + 1, most_hosts));
    hosts = std::max(hosts, places[rank].host + 1);
  }
  return places;
}

Agreement random_agreement(Dice& dice) {
  Agreement agreed;
  agreed.settings.transport = TransportSetting::mpi;
  agreed.settings.races =
      dice.any_of({Races::often, Races::often, Races::often, Races::on, Races::on, Races::off});
  agreed.settings.report_file = dice.one_in(3) ? "-" : "";
  agreed.places = random_places(dice);
  agreed.host_count = std::ranges::max(agreed.places, {}, &Place::host).host + 1;
  agreed.job_key = mix(dice.engine(), 0);
  agreed.ranks_per_processor = dice.any_of({1, 1, 4});
  agreed.table = random_table(dice);
  agreed.own_cache_bytes = dice.any_of({SIZE_MAX, std::size_t{0}});
  return agreed;
}

}  // namespace

Scenario::Scenario(std::uint64_t seed) {
  Dice dice{seed};
  agreed = random_agreement(dice);
  thresholds = {.calls_before_slots = dice.any_of({1U, 2U, 8U}),
                .most_running_weight = dice.any_of({1, 2, Thresholds{}.most_running_weight}),
                .looks_at_slots = dice.below(2),
                .quiet_rounds = dice.below(2),
                .rounds_between_inspections = dice.any_of({1U, 5U, 16U})};
  has_shared_memory = !dice.one_in(16);
  can_read_peers = !dice.one_in(4) && has_shared_memory && can_read_processes();
  has_hook = dice.one_in(2);
  has_progress_thread = dice.one_in(4) || !has_hook;
  free_slots = dice.any_of<std::size_t>({1, 2, 3, Arena::slot_count});
  ring_descriptors = dice.one_in(4) ? dice.any_of({4U, 16U}) : Mailbox::most_descriptors;
  if (dice.one_in(6)) {
    free_pool_units = dice.any_of({0U, 6U, 40U});
  }
  // The slow ticks make a dozen calls cost enough for the usual rules to race them.
  tick_nanoseconds = dice.any_of({100, 20'000, 200'000, 200'000});
  native_call_nanoseconds = tick_nanoseconds * dice.any_of({0, 0, 4, 100});
  steps_per_quirk = dice.any_of({3, 10, 40});
  // The usual rules put a second trial off for hundreds of calls, and the log holds as many.
  const bool is_long = agreed.settings.races == Races::on && dice.one_in(25);
  const std::size_t threads = is_long ? 1 : dice.any_of({1U, 1U, 1U, 1U, 1U, 2U, 2U, 3U});
  while (programs.size() < threads) {
    programs.push_back(
        write_program(*this, dice, is_long ? 1500 : (20 + dice.below(80U)) / threads));
  }
}

std::string Scenario::describe() const {
  std::vector<int> hosts;
  std::ranges::transform(agreed.places, std::back_inserter(hosts), &Place::host);
  return fmt::format(
      "hosts {}; threads {}; races {}; report {}; rules {}; shared memory {}; hook {}; progress "
      "thread {}; slots {}; ring {}; full pool {}",
      fmt::join(hosts, " "), programs.size(),
      std::array{"off", "on", "often"}.at(static_cast<std::size_t>(agreed.settings.races)),
      !agreed.settings.report_file.empty(), agreed.table->rules.size(), has_shared_memory, has_hook,
      has_progress_thread, free_slots, ring_descriptors, free_pool_units.has_value());
}

std::string Step::describe() const {
  switch (kind) {
    case Kind::make_team:
      return fmt::format("make team {} of ranks {}", team, fmt::join(members, " "));
    case Kind::force:
      return fmt::format("on team {}, force {}={}", team, name_of(exercise.collective),
                         forced ? format_pick(*forced) : "any");
    case Kind::call:
      return fmt::format("on team {}, {}{}", team, exercise.describe(),
                         late_rank != nobody ? fmt::format("; member {} is late", late_rank) : "");
    case Kind::unknown_call:
      return fmt::format("on team {}, an unknown call", team);
    default:
      return fmt::format("{} the calls of steps {}", kind == Kind::start ? "start" : "complete",
                         fmt::join(calls, " "));
  }
}

}  // namespace tutti::test
