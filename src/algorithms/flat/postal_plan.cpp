#include "algorithms/flat/postal_plan.hpp"

#include <algorithm>
#include <utility>

namespace tutti {
namespace {

/// How many members one input can reach in 0, 1, ... rounds, until it is all of them.
std::vector<long> flood(int members, int ports, int latency) {
  std::vector<long> reach(static_cast<std::size_t>(latency), 1);
  while (reach.back() < members) {
    reach.push_back(reach.back() + ports * *(reach.end() - latency));
  }
  return reach;
}

}  // namespace

PostalPlan::PostalPlan(int members, int ports, int latency) : latency_(latency) {
  const std::vector<long> reach = flood(members, ports, latency);
  std::vector<int> window_after(static_cast<std::size_t>(latency), 0);
  sent_.resize(reach.size() - window_after.size());
  long missing = members - 1;
  for (std::size_t round = 0; round < sent_.size(); ++round) {
    // An own input that is sent now adds this many to the final window.
    const long weight = reach[sent_.size() - 1 - round];
    const long with_own = std::min<long>(ports, missing / weight);
    missing -= with_own * weight;

    const int window = window_after[round];
    int covered = window_after.back();
    for (int port = 0; port < (window > 0 ? ports : with_own); ++port) {
      const bool has_own = port < with_own;
      sent_[round].push_back({covered + (has_own ? 1 : 0), window, has_own});
      covered += sent_[round].back().inputs();
    }
    window_after.push_back(covered);
  }
}

std::span<const PostalPlan::Message> PostalPlan::sent_in(int round) const {
  if (round < 1 || std::cmp_greater(round, sent_.size())) {
    return {};
  }
  return sent_[static_cast<std::size_t>(round - 1)];
}

Traffic PostalPlan::traffic() const {
  Traffic traffic;
  double messages_before_flight = 0;
  for (int round = 1; round <= round_count(); ++round) {
    traffic.messages += static_cast<double>(sent_in(round).size());
    if (ends_flight(round) && traffic.messages > messages_before_flight) {
      messages_before_flight = traffic.messages;
      ++traffic.rounds;
    }
  }
  return traffic;
}

void postal_barrier(Builder& builder, const Subgroup& subgroup, const PostalPlan& plan) {
  for (int round = 1; round <= plan.round_count(); ++round) {
    if (round == 1 || !plan.arriving_in(round - 1).empty()) {
      builder.fence();
    }
    for (const PostalPlan::Message& message : plan.sent_in(round)) {
      builder.send(subgroup.rank(subgroup.behind(message.distance)));
    }
    for (const PostalPlan::Message& message : plan.arriving_in(round)) {
      builder.receive(sent_by(subgroup, subgroup.ahead(message.distance)));
    }
    builder.next_round(plan.ends_flight(round) ? 1 : 0);
  }
  builder.fence();
}

}  // namespace tutti
