#include "algorithms/patterns/counts.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace tutti {
namespace {

using Schedules = std::span<const Schedule>;

constexpr std::size_t nth(int index) { return static_cast<std::size_t>(index); }

struct Delivery {
  int from;
  int to;
  int cells;
  /// False for all but one reader of a publication in shared memory.
  bool leaves_sender = true;
};

/// One direction of a rank's, a host's or a channel's link.
struct Port {
  long round = -1;
  long round_cells = 0;
  long round_messages = 0;
  long cells = 0;
  long messages = 0;

  void carry(long now, int count) {
    if (round != now) {
      round = now;
      round_cells = round_messages = 0;
    }
    round_cells += count;
    cells += count;
    ++round_messages;
    ++messages;
  }
};

void raise(double& most, long value) { most = std::max(most, static_cast<double>(value)); }

void add_publication(const Problem& problem, int rank, const std::vector<int>& readers, int cells,
                     std::vector<Delivery>& messages) {
  std::optional<std::size_t> farthest;
  const auto link_to = [&](int reader) { return problem.layout->link(rank, reader); };
  for (const int reader : readers) {
    const bool is_shared = problem.has_shared_memory && link_to(reader) != Link::network;
    if (is_shared && (!farthest || link_to(reader) > link_to(messages[*farthest].to))) {
      farthest = messages.size();
    }
    messages.push_back({rank, reader, cells, !is_shared});
  }
  if (farthest) {
    messages[*farthest].leaves_sender = true;
  }
}

std::map<int, std::vector<Delivery>> messages_by_round(const Problem& problem,
                                                       Schedules schedules) {
  std::map<int, std::vector<Delivery>> rounds;
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    const Schedule& schedule = schedules[nth(rank)];
    for (const Step& step : schedule.steps) {
      if (step.action == Action::send) {
        rounds[step.round].push_back({rank, step.peer, step.left.count});
      } else if (step.action == Action::publish) {
        add_publication(problem, rank, schedule.audiences[nth(step.peer)], step.left.count,
                        rounds[step.round]);
      }
    }
  }
  return rounds;
}

class TrafficCounter {
 public:
  TrafficCounter(const Layout& layout, Cost& cost, Counts& counts)
      : layout_(layout),
        cost_(cost),
        counts_(counts),
        ranks_(nth(layout.rank_count())),
        hosts_(nth(layout.host_count())) {}

  void add_round(const std::vector<Delivery>& messages) {
    ++counts_.steps;
    busiest_in_round_.fill(-1);
    int largest = 0;
    for (const Delivery& message : messages) {
      add(message);
      largest = std::max(largest, message.cells);
    }
    counts_.volume += largest;
    for (std::size_t link = 0; link < link_count; ++link) {
      if (busiest_in_round_[link] >= 0) {
        cost_.links[link].rounds += 1;
        cost_.links[link].volume += busiest_in_round_[link];
      }
    }
  }

 private:
  struct Duplex {
    Port out;
    Port in;
  };
  struct RankPorts {
    std::array<Duplex, link_count> links;
    Port all_out;
    long posted = 0;
  };

  void add(const Delivery& message) {
    const Link link = layout_.link(message.from, message.to);
    RankPorts& sender = ranks_[nth(message.from)];
    add_at_rank(ranks_[nth(message.to)].links[static_cast<std::size_t>(link)].in, link, message);
    if (message.leaves_sender) {
      add_at_rank(sender.links[static_cast<std::size_t>(link)].out, link, message);
      sender.all_out.carry(counts_.steps, message.cells);
      counts_.messages = std::max(counts_.messages, sender.all_out.messages);
      counts_.cells = std::max(counts_.cells, sender.all_out.cells);
      sender.posted += link == Link::network ? 0 : message.cells;
      raise(cost_.posted, sender.posted);
    }
    cost_.over(link).mean_messages += 1.0 / layout_.rank_count();
    cost_.over(link).mean_cells += 1.0 * message.cells / layout_.rank_count();
    if (link == Link::host &&
        layout_.place_on_host(message.from).package != layout_.place_on_host(message.to).package) {
      counts_.cells_between_packages += message.cells;
    }
    if (link == Link::network) {
      add_between_hosts(layout_.host_of(message.from), layout_.host_of(message.to), message.cells);
    }
  }

  void add_at_rank(Port& port, Link link, const Delivery& message) {
    carry(port, link, message.cells);
    raise(cost_.over(link).messages, port.messages);
  }

  void add_between_hosts(int from, int to, int cells) {
    carry(hosts_[nth(from)].out, Link::network, cells);
    carry(hosts_[nth(to)].in, Link::network, cells);
    if (layout_.grid().kind == Grid::Kind::crossbar) {
      return;
    }
    const std::vector<int> nodes =
        route(layout_.grid(), layout_.node_of(from), layout_.node_of(to));
    for (std::size_t hop = 1; hop < nodes.size(); ++hop) {
      Port& port = channel(nodes[hop - 1], nodes[hop]);
      carry(port, Link::network, cells);
      counts_.load = std::max(counts_.load, port.round_messages);
    }
  }

  Port& channel(int from, int to) {
    if (channels_.size() <= nth(from)) {
      channels_.resize(nth(from) + 1);
    }
    auto& neighbours = channels_[nth(from)];
    const auto found = std::ranges::find(neighbours, to, &std::pair<int, Port>::first);
    return found != neighbours.end() ? found->second : neighbours.emplace_back(to, Port{}).second;
  }

  void carry(Port& port, Link link, int cells) {
    port.carry(counts_.steps, cells);
    raise(busiest_in_round_[static_cast<std::size_t>(link)], port.round_cells);
    raise(cost_.over(link).busiest, port.cells);
  }

  const Layout& layout_;
  Cost& cost_;
  Counts& counts_;
  std::vector<RankPorts> ranks_;
  std::vector<Duplex> hosts_;
  std::vector<std::vector<std::pair<int, Port>>> channels_;
  std::array<double, link_count> busiest_in_round_{};
};

void count_work(const Schedule& schedule, Cost& cost) {
  long reduced = 0;
  long copied = 0;
  for (const Step& step : schedule.steps) {
    const Slice& moved = is_outgoing(step.action) ? step.left : step.out;
    if (step.action == Action::reduce || step.action == Action::receive_reduce) {
      reduced += step.out.count;
    } else if (step.action == Action::copy || !moved.is_adjacent()) {
      copied += moved.count;
    }
  }
  for (const std::vector<int>& audience : schedule.audiences) {
    raise(cost.readers, std::ssize(audience));
  }
  raise(cost.reduced, reduced);
  raise(cost.copied, copied);
  raise(cost.encoded, static_cast<long>(schedule.transforms.size()));
}

}  // namespace

Cost count(const Problem& problem, Schedules schedules, Counts& counts) {
  Cost cost{.chunks = schedules[0].chunks};
  TrafficCounter counter{*problem.layout, cost, counts};
  for (const auto& [round, messages] : messages_by_round(problem, schedules)) {
    counter.add_round(messages);
  }
  for (const Schedule& schedule : schedules) {
    count_work(schedule, cost);
  }
  return cost;
}

}  // namespace tutti
