#include "simulate/computing_switch.hpp"

#include <algorithm>
#include <optional>

#include "schedule/builder.hpp"

namespace tutti::simulate {
namespace {

/// The cells that cross a host's link. None for no message, and 0 for a bare signal.
struct Exchange {
  std::optional<int> up;
  std::optional<int> down;
};

Exchange exchange_of(Collective collective, int hosts, int rank) {
  if (collective == Collective::barrier) {
    return {0, 0};
  }
  Exchange exchange{sends_to_each(collective) ? hosts - 1 : 1,
                    receives_from_each(collective) ? hosts - 1 : 1};
  if (is_rooted(collective)) {
    const bool spreads = collective == Collective::bcast || sends_to_each(collective);
    ((rank == 0) == spreads ? exchange.down : exchange.up).reset();
  }
  return exchange;
}

Schedule schedule_of(Collective collective, int hosts, int rank) {
  Builder builder{collective, hosts + 1, rank};
  const auto send = [&](int peer, const std::optional<int>& cells) {
    if (cells) {
      builder.send(peer, builder.scratch(*cells));
    }
  };
  const auto receive = [&](int peer, const std::optional<int>& cells) {
    if (cells) {
      builder.receive({peer}, builder.scratch(*cells));
    }
  };
  if (rank < hosts) {
    send(hosts, exchange_of(collective, hosts, rank).up);
    receive(hosts, exchange_of(collective, hosts, rank).down);
    return std::move(builder).finish();
  }
  for (int host = 0; host < hosts; ++host) {
    receive(host, exchange_of(collective, hosts, host).up);
  }
  builder.fence();
  for (int host = 0; host < hosts; ++host) {
    send(host, exchange_of(collective, hosts, host).down);
  }
  return std::move(builder).finish();
}

}  // namespace

Recipe computing_switch(const Problem& problem, const Machine& machine) {
  const Collective collective = problem.collective;
  const int hosts = problem.rank_count();
  const Exchange root = exchange_of(collective, hosts, 0);
  const Exchange other = exchange_of(collective, hosts, 1);
  const double up = std::max(root.up, other.up).value_or(0);
  const double down = std::max(root.down, other.down).value_or(0);
  Cost cost;
  cost.over(Link::network) = {
      .rounds = 2, .volume = up + down, .messages = 1, .busiest = std::max(up, down)};
  return {.part_count = hosts + 1,
          .schedule_of = [=](int rank) { return schedule_of(collective, hosts, rank); },
          .parameters = completed({}, cost, problem, machine),
          .cost = cost};
}

}  // namespace tutti::simulate
