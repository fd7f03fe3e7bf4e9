// Counts a segment's traffic and work as algorithms/cost.hpp defines them.
#include <algorithm>
#include <map>

#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

struct Message {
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
                     std::vector<Message>& messages) {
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

std::map<int, std::vector<Message>> messages_by_round(const Problem& problem, Schedules schedules) {
  std::map<int, std::vector<Message>> rounds;
  for (int rank = 0; rank < problem.rank_count(); ++rank) {
    const Schedule& schedule = schedules[at(rank)];
    for (const Step& step : schedule.steps) {
      if (step.action == Action::send) {
        rounds[step.round].push_back({rank, step.peer, step.left.count});
      } else if (step.action == Action::publish) {
        add_publication(problem, rank, schedule.audiences[at(step.peer)], step.left.count,
                        rounds[step.round]);
      }
    }
  }
  return rounds;
}

class TrafficCounter {
 public:
  TrafficCounter(const Layout& layout, Verdict& verdict)
      : layout_(layout),
        cost_(verdict.counted),
        counts_(verdict.counts),
        ranks_(at(layout.rank_count())),
        hosts_(at(layout.host_count())) {}

  void add_round(const std::vector<Message>& messages) {
    ++counts_.steps;
    busiest_in_round_.fill(-1);
    int largest = 0;
    for (const Message& message : messages) {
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
  };

  void add(const Message& message) {
    const Link link = layout_.link(message.from, message.to);
    RankPorts& sender = ranks_[at(message.from)];
    add_at_rank(ranks_[at(message.to)].links[static_cast<std::size_t>(link)].in, link, message);
    if (message.leaves_sender) {
      add_at_rank(sender.links[static_cast<std::size_t>(link)].out, link, message);
      sender.all_out.carry(counts_.steps, message.cells);
      counts_.messages = std::max(counts_.messages, sender.all_out.messages);
      counts_.cells = std::max(counts_.cells, sender.all_out.cells);
    }
    if (link == Link::network) {
      add_between_hosts(layout_.host_of(message.from), layout_.host_of(message.to), message.cells);
    }
  }

  void add_at_rank(Port& port, Link link, const Message& message) {
    carry(port, link, message.cells);
    raise(cost_.over(link).messages, port.messages);
  }

  void add_between_hosts(int from, int to, int cells) {
    carry(hosts_[at(from)].out, Link::network, cells);
    carry(hosts_[at(to)].in, Link::network, cells);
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
    if (channels_.size() <= at(from)) {
      channels_.resize(at(from) + 1);
    }
    auto& neighbours = channels_[at(from)];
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
    if (step.action == Action::reduce || step.action == Action::receive_reduce) {
      reduced += step.out.count;
    } else if (step.action == Action::copy || !payload(step).is_adjacent()) {
      copied += payload(step).count;
    }
  }
  raise(cost.reduced, reduced);
  raise(cost.copied, copied);
  raise(cost.encoded, static_cast<long>(schedule.transforms.size()));
}

}  // namespace

void count(const Problem& problem, Schedules schedules, Verdict& verdict) {
  verdict.counted.chunks = schedules[0].chunks;
  TrafficCounter counter{*problem.layout, verdict};
  for (const auto& [round, messages] : messages_by_round(problem, schedules)) {
    counter.add_round(messages);
  }
  for (const Schedule& schedule : schedules) {
    count_work(schedule, verdict.counted);
  }
}

}  // namespace tutti::proofs
