// An exchange: each block goes straight from its sender to its receiver. Within a host all go at
// once. Beyond it a rank sends to rank + d and receives from rank - d, for `ports` values of d at a
// time.
#include "algorithms/patterns/exchange.hpp"

#include "algorithms/patterns/meter.hpp"

namespace tutti {
namespace {

int exchange_ports(const Problem& problem, const Parameters& parameters) {
  const int peers = problem.rank_count() - 1;
  const bool has_remote_peers = problem.layout->host_count() > 1 || !problem.has_shared_memory;
  return has_remote_peers ? std::clamp(parameters.get(Key::ports, peers), 1, peers) : peers;
}

void build_exchange(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Subgroup& all = builder.everyone();
  const auto has_block = [&](int from, int to) {
    return !is_rooted(problem.collective) ||
           (sends_to_each(problem.collective) ? from : to) == problem.root;
  };
  const auto is_near = [&](int peer) {
    return problem.has_shared_memory && problem.layout->link(all.me(), peer) != Link::network;
  };
  const auto block = [](const Slice& buffer, int rank) {
    return buffer.cell(buffer.count == 1 ? 0 : rank);
  };
  const auto send = [&](int first, int end, bool near) {
    for (int distance = first; distance < end; ++distance) {
      if (const int to = all.ahead(distance); has_block(all.me(), to) && is_near(to) == near) {
        builder.send(to, block(builder.input(), to));
      }
    }
  };
  const auto receive = [&](int first, int end, bool near) {
    for (int distance = first; distance < end; ++distance) {
      if (const int from = all.behind(distance);
          has_block(from, all.me()) && is_near(from) == near) {
        builder.receive({from}, block(builder.output(), from));
      }
    }
  };
  const int ports = exchange_ports(problem, parameters);
  send(1, all.size(), true);
  if (has_block(all.me(), all.me())) {
    builder.copy(block(builder.input(), all.me()), block(builder.output(), all.me()));
  }
  receive(1, all.size(), true);
  for (int first = 1; first < all.size(); first += ports) {
    if (first > 1) {
      builder.fence();
    }
    send(first, std::min(first + ports, all.size()), false);
    receive(first, std::min(first + ports, all.size()), false);
    builder.next_round();
  }
}

Cost exchange_cost(const Problem& problem, const Parameters& parameters) {
  const int ports = exchange_ports(problem, parameters);
  const bool has_root = is_rooted(problem.collective);
  Meter meter{*problem.layout, has_root ? std::nullopt : std::optional{Spread::all_pairs}};
  has_root ? meter.star(ports) : meter.all_pairs(ports);
  Cost total = meter.cost(1, 0, 1);
  if (Traffic& near = total.over(problem.layout->widest_local_link());
      problem.has_shared_memory && near.rounds > 0) {
    near.rounds = 1;
    near.volume = near.busiest;
  }
  total.is_exchange = true;
  return total;
}

}  // namespace

Algorithm as_exchange(Algorithm entry) {
  entry.cost = exchange_cost;
  entry.build = build_exchange;
  entry.is_exchange = true;
  return entry;
}

}  // namespace tutti
