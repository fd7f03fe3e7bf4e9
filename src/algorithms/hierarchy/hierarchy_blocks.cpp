// Hierarchy for the collectives on blocks. Each leader handles the blocks that come from (in an
// all-gather) or go to (in the others) its crew's ranks on all hosts. It collects them within its
// host, runs `across` with a crew's blocks as one, and hands out what it gets.
//
// Cost:   that of `across` among the hosts, and two steps within a host. Each byte leaves a host
//         once, but an all-to-all pads every host's blocks to those of the fullest.
// Wins:   on small blocks, by sending fewer messages, and for ranks that lie round robin.
// Serves: any placement, but reductions in order need consecutive ranks on each host.
#include "algorithms/hierarchy/cell_list.hpp"
#include "algorithms/hierarchy/levels.hpp"

namespace tutti {
namespace {

/// A crew's ranks on all hosts, host after host.
struct Roster {
  std::vector<int> ranks;
  std::vector<int> starts = {0};

  /// With a `least` number for each host, the crew's last rank there is repeated.
  Roster(const Layout& layout, const Levels& levels, int crew, int least = 0) {
    for (int host = 0; host < layout.host_count(); ++host) {
      const Span members = levels.crew(crew, host);
      for (int nth = 0; nth < std::max(least, members.size()); ++nth) {
        const int member = std::min(members.first + nth, members.end - 1);
        ranks.push_back(layout.ranks_on_host(host)[static_cast<std::size_t>(member)]);
      }
      starts.push_back(static_cast<int>(ranks.size()));
    }
  }
};

/// Cells for the blocks of the crew that this rank leads; `own` if it is alone in it.
Slice room_for_crew(Builder& builder, const Levels& levels, const Slice& own, const Slice& all) {
  const Span crew = levels.crew(levels.own_crew(), levels.own_host());
  if (crew.size() == 1) {
    return own;
  }
  Slice room = builder.scratch(0);
  for (int member = crew.first; member < crew.end; ++member) {
    room.count += builder.scratch_like(all.cell(levels.host().rank(member))).count;
  }
  return room;
}

/// Returns the crew's blocks at its leader.
Slice collect_crew(Builder& builder, const Levels& levels) {
  const Subgroup& host = levels.host();
  if (!levels.is_leader()) {
    builder.send(host.rank(levels.leader(levels.own_crew())), builder.input());
    return {};
  }
  const Slice blocks = room_for_crew(builder, levels, builder.input(), builder.output());
  builder.copy(builder.input(), blocks.cell(0));
  for (int nth = 1; nth < blocks.count; ++nth) {
    builder.receive(sent_by(host, host.me() + nth), blocks.cell(nth));
  }
  return blocks;
}

void build_hierarchy_allgather(Builder& builder, const Problem& problem,
                               const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Slice own_blocks = collect_crew(builder, levels);
  builder.next_phase();
  if (levels.is_leader()) {
    const Roster roster{*problem.layout, levels, levels.own_crew()};
    const CellList places{Buffer::output, roster.ranks};
    const Slice all_blocks = places.landing(builder, true);
    levels.cross({own_blocks}, {all_blocks, roster.starts});
    builder.publish(levels.host(), all_blocks);
    places.unpack(builder, all_blocks);
  }
  for (int distance = 0; distance < levels.crew_count(); ++distance) {
    const int crew = (levels.own_crew() + distance) % levels.crew_count();
    if (levels.leader(crew) != levels.host().me()) {
      const CellList places{Buffer::output, Roster{*problem.layout, levels, crew}.ranks};
      const Slice landing = places.landing(builder);
      builder.receive(published_by(levels.host(), levels.leader(crew)), landing);
      places.unpack(builder, landing);
    }
  }
}

void build_hierarchy_reduce_scatter(Builder& builder, const Problem& problem,
                                    const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Subgroup& host = levels.host();
  const Slice partial = levels.reduce_on_host([&](int crew) {
    return CellList{Buffer::input, Roster{*problem.layout, levels, crew}.ranks}.packed(builder);
  });
  if (!levels.is_leader()) {
    builder.receive(sent_by(host, levels.leader(levels.own_crew())), builder.output());
    return;
  }
  const Roster roster{*problem.layout, levels, levels.own_crew()};
  const Slice results = room_for_crew(builder, levels, builder.output(), builder.input());
  levels.cross({partial, roster.starts}, {results});
  for (int nth = 1; nth < results.count; ++nth) {
    builder.send(host.rank(host.me() + nth), results.cell(nth));
  }
  builder.copy(results.cell(0), builder.output());
}

/// A leader's blocks in an all-to-all: by the other host, then the sender's place on its host, then
/// the receiver's place in its crew.
struct Relay {
  Relay(const Layout& layout, int leaders)
      : hosts(layout.host_count()),
        senders(layout.most_ranks_per_host()),
        receivers(divide_rounding_up(senders, leaders)) {}

  [[nodiscard]] int cells() const { return hosts * senders * receivers; }
  [[nodiscard]] Slice from_sender(const Slice& all, int sender) const {
    return all.strided(sender * receivers, hosts * receivers, receivers, senders * receivers);
  }
  [[nodiscard]] Slice for_receiver(const Slice& all, int receiver) const {
    return all.strided(receiver, hosts * senders, 1, receivers);
  }

  int hosts;
  int senders;
  int receivers;
};

/// The output's cells in the order in which a leader hands them out.
CellList senders_by_host(const Layout& layout) {
  std::vector<int> ranks;
  for (int host = 0; host < layout.host_count(); ++host) {
    ranks.insert(ranks.end(), layout.ranks_on_host(host).begin(), layout.ranks_on_host(host).end());
    ranks.resize(round_up(ranks.size(), static_cast<std::size_t>(layout.most_ranks_per_host())),
                 CellList::gap);
  }
  return {Buffer::output, ranks};
}

/// Returns the blocks for this leader itself.
Slice relay_blocks(Builder& builder, Levels& levels, const Relay& relay, const Slice& own) {
  const Subgroup& host = levels.host();
  const Slice outgoing = builder.scratch(relay.cells());
  const Slice incoming = builder.scratch(relay.cells());
  for (int sender = 0; sender < relay.senders; ++sender) {
    if (sender == host.me() || sender >= host.size()) {
      builder.copy(own, relay.from_sender(outgoing, sender));
    } else {
      builder.receive(sent_by(host, sender), relay.from_sender(outgoing, sender));
    }
  }
  levels.cross({outgoing}, {incoming});
  for (int nth = 1; nth < levels.crew(levels.own_crew(), levels.own_host()).size(); ++nth) {
    builder.send(host.rank(host.me() + nth), relay.for_receiver(incoming, nth));
  }
  return relay.for_receiver(incoming, 0);
}

void build_hierarchy_alltoall(Builder& builder, const Problem& problem,
                              const Parameters& parameters) {
  Levels levels{builder, problem, parameters};
  const Subgroup& host = levels.host();
  const Relay relay{*problem.layout, levels.crew_count()};
  Slice own;
  for (int distance = 1; distance <= levels.crew_count(); ++distance) {
    const int crew = (levels.own_crew() + distance) % levels.crew_count();
    const Roster roster{*problem.layout, levels, crew, relay.receivers};
    own = CellList{Buffer::input, roster.ranks}.packed(builder);
    if (levels.leader(crew) != host.me()) {
      builder.send(host.rank(levels.leader(crew)), own);
    }
  }
  builder.next_phase();
  const CellList places = senders_by_host(*problem.layout);
  const Slice landing = places.landing(builder);
  if (levels.is_leader()) {
    builder.copy(relay_blocks(builder, levels, relay, own), landing);
  } else {
    builder.receive(sent_by(host, levels.leader(levels.own_crew())), landing);
  }
  places.unpack(builder, landing);
}

Cost hierarchy_blocks_cost(const Problem& problem, const Parameters& parameters) {
  const Layout& layout = *problem.layout;
  const Across across{problem, parameters};
  const Relay relay{layout, across.leaders()};
  const int followers = relay.receivers - 1;
  const int leaders = across.leaders();
  const int p = layout.rank_count();
  Cost total = across.cost();
  if (problem.collective == Collective::alltoall) {
    const int each_way = relay.hosts * relay.receivers * (relay.senders - 1);
    total += cost_on_host(layout, leaders, relay.senders - 1, each_way);
    total += cost_on_host(layout, leaders, followers, followers * relay.hosts * relay.senders);
    total.copied += relay.hosts * relay.receivers + p;
    return total;
  }
  total += cost_on_host(layout, leaders, followers, followers);
  const int crew_cells = std::min(p, relay.hosts * relay.receivers);
  if (!reduces(problem.collective)) {
    total.posted = crew_cells;
    return total += cost_on_host(layout, relay.senders, leaders, p);
  }
  const Cost reducing = cost_of_reducing_on_host(problem, leaders, crew_cells);
  total.posted = across.has_parts() ? 0 : reducing.posted + followers;
  return total += reducing;
}

}  // namespace

void add_hierarchy_blocks(Entries& entries) {
  using enum Collective;
  constexpr std::string_view formula =
      "that of `across` on the hosts, with R m for m at R ranks a host, + 2 ts + p m tw within one";
  for (const Collective collective : {allgather, allgatherv}) {
    add_hierarchy(entries, collective,
                  "leaders collect their host's blocks, all-gather between hosts, and share",
                  formula, hierarchy_blocks_cost, build_hierarchy_allgather);
  }
  for (const Collective collective : {reduce_scatter, reduce_scatter_block}) {
    add_hierarchy(entries, collective,
                  "leaders reduce within their host, reduce-scatter between hosts, and hand out",
                  formula, hierarchy_blocks_cost, build_hierarchy_reduce_scatter);
  }
  add_hierarchy(
      entries, alltoall,
      "leaders collect their host's blocks, exchange them between hosts, and hand out",
      "that of `across` on the hosts, with R R m for m at R ranks a host, + 2 (ts + p m tw R / "
      "leaders) within one",
      hierarchy_blocks_cost, build_hierarchy_alltoall);
}

}  // namespace tutti
