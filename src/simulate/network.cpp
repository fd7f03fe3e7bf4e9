// The network's side of a simulation. A host puts one message at a time on its link, in the order
// of sending. Those to one peer make a flow, and SimGrid shares each channel fairly among its
// flows.
#include "simulate/network.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <set>
#include <simgrid/s4u.hpp>

#include "simulate/ranks.hpp"

namespace tutti::simulate {
namespace {

namespace s4u = simgrid::s4u;

/// SimGrid moves whole bytes. Ours is what a channel carries in a picosecond.
constexpr double units_per_second = 1e12;

/// Every event makes SimGrid share out the channels again. With more messages than this, events
/// that lie within a small part of the time between a host's sends are taken together.
constexpr long most_exact_messages = 10000;
constexpr double tolerance = 0.15;

/// A host stalls while this many of its peers have messages stuck in the network.
constexpr int flows_per_port = 4;

template <typename Visit>
void visit_sends(const Script& script, Visit visit) {
  for (int rank = 0; const Part& part : script.parts) {
    for (const Task& task : part.tasks) {
      if (task.kind == Task::Kind::send) {
        visit(rank, task);
      }
    }
    ++rank;
  }
}

double time_precision(const Script& script, double expected_seconds) {
  long messages = 0;
  visit_sends(script, [&](int, const Task&) { messages += script.segments; });
  const double between_sends = expected_seconds * script.hosts / static_cast<double>(messages);
  return std::max(1 / units_per_second,
                  messages > most_exact_messages ? tolerance * between_sends : 0);
}

/// Hosts, and the routes that a script uses.
class Platform {
 public:
  Platform(const Script& script, const Grid& grid) : zone_(s4u::create_full_zone("network")) {
    for (std::size_t rank = 0; rank < script.parts.size(); ++rank) {
      hosts_.push_back(zone_->create_host(fmt::format("host{}", rank), 1)->seal());
    }
    std::set<std::pair<int, int>> pairs;
    visit_sends(script, [&](int rank, const Task& send) { pairs.insert({rank, send.peer}); });
    for (const auto& [from, to] : pairs) {
      std::vector<s4u::LinkInRoute> links;
      // The sender's port paces its own link, but a route cannot be empty.
      if (script.is_switch(to)) {
        links.push_back(channel(from, router));
      }
      if (grid.kind != Grid::Kind::crossbar) {
        const std::vector<int> nodes = route(grid, from, to);
        for (std::size_t hop = 1; hop < nodes.size(); ++hop) {
          links.push_back(channel(nodes[hop - 1], nodes[hop]));
        }
      }
      if (!script.is_switch(to)) {
        links.push_back(channel(router, to));
      }
      zone_->add_route(host(from)->get_netpoint(), host(to)->get_netpoint(), nullptr, nullptr,
                       links, false);
    }
    zone_->seal();
  }

  [[nodiscard]] s4u::Host* host(int rank) const { return hosts_[static_cast<std::size_t>(rank)]; }

 private:
  /// The far end of a host's own link.
  static constexpr int router = -1;

  s4u::LinkInRoute channel(int from, int to) {
    s4u::Link*& link = channels_[{from, to}];
    if (link == nullptr) {
      link = zone_->create_link(fmt::format("{}>{}", from, to), units_per_second)->seal();
    }
    return s4u::LinkInRoute{link};
  }

  s4u::NetZone* zone_;
  std::vector<s4u::Host*> hosts_;
  std::map<std::pair<int, int>, s4u::Link*> channels_;
};

class Performance {
 public:
  Performance(const Script& script, const Grid& grid, const Timing& timing)
      : script_(script), timing_(timing), platform_(script, grid), ranks_(script, timing) {
    visit_sends(script, [&](int rank, const Task& send) {
      port_between(rank, send.peer).unsent += script.segments;
    });
    s4u::Actor::create("start", platform_.host(0), [this] { post(ranks_.start()); });
    for (auto& entry : ports_) {
      for (int flow = 0; flow < flows_per_port; ++flow) {
        s4u::Actor::create("flow", platform_.host(0), [this, &entry] { serve(entry.second); });
      }
    }
  }

  [[nodiscard]] double finish_time() const { return ranks_.finish_time(); }

 private:
  struct Port {
    long unsent = 0;
    double free_at = 0;
    std::deque<Message> queue;
    s4u::SemaphorePtr queued = s4u::Semaphore::create(0);
    /// By receiver: the messages that have left the port, of which the first is moving.
    std::map<int, std::deque<Message>> flows;
  };

  /// A computing switch has a port towards each host.
  Port& port_between(int from, int to) {
    return ports_[script_.is_switch(from) ? from + to : from];
  }

  void post(const std::vector<Message>& messages) {
    for (const Message& message : messages) {
      port_between(message.from, message.to).queue.push_back(message);
    }
    // Each of these lets other actors run, so the queues are filled first.
    for (const Message& message : messages) {
      port_between(message.from, message.to).queued->release();
    }
  }

  void serve(Port& port) {
    for (port.queued->acquire(); port.unsent > 0; port.queued->acquire()) {
      Message message = port.queue.front();
      port.queue.pop_front();
      message.earliest = std::max({message.earliest, port.free_at, s4u::Engine::get_clock()});
      port.free_at = message.earliest + message.bytes * timing_.tw();
      std::deque<Message>& flow = port.flows[message.to];
      flow.push_back(message);
      const bool is_new_flow = flow.size() == 1;
      if (--port.unsent == 0) {
        port.queued->release();
      }
      if (is_new_flow) {
        for (; !flow.empty(); flow.pop_front()) {
          carry(flow.front());
        }
        port.flows.erase(message.to);
      }
    }
    port.queued->release();
  }

  void carry(const Message& message) {
    s4u::this_actor::sleep_until(message.earliest);
    const double units = std::ceil(message.bytes * timing_.tw() * units_per_second);
    if (units > 0) {
      s4u::Comm::sendto(platform_.host(message.from), platform_.host(message.to),
                        static_cast<std::uint64_t>(units));
    }
    post(ranks_.deliver(message, s4u::Engine::get_clock()));
  }

  const Script& script_;
  const Timing& timing_;
  Platform platform_;
  Ranks ranks_;
  std::map<int, Port> ports_;
};

}  // namespace

double play(const Script& script, const Grid& grid, const Timing& timing, double expected_seconds) {
  const s4u::Engine engine{"tutti"};
  xbt_log_control_set("root.thresh:error");
  // Plain fair sharing, with none of SimGrid's corrections for TCP: the table has measured those.
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                              "contexts/stack-size:128"}) {
    s4u::Engine::set_config(setting);
  }
  s4u::Engine::set_config("surf/precision", time_precision(script, expected_seconds));
  Performance performance{script, grid, timing};
  engine.run();
  return performance.finish_time();
}

}  // namespace tutti::simulate
