// Holds a catalogue entry to what it states: its cost, and what may steer its functions.
#include <algorithm>
#include <cmath>
#include <limits>

#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

/// A stated figure agrees if it is within `slack` of the count, or within these factors of it.
struct Tolerance {
  double below;
  double above;
  double slack;

  [[nodiscard]] bool allows(double stated, double counted) const {
    return std::abs(stated - counted) <= slack ||
           (stated / above <= counted && counted <= stated * below);
  }
};

constexpr Tolerance exact{1, 1, 1e-6};
constexpr Tolerance near{1.125, 1.125, 1};
/// No closed form follows every placement of ranks, or every route through a grid.
constexpr Tolerance rough{4, 4, 2};

constexpr std::array<std::string_view, link_count> link_names = {"cache", "host", "network"};

/// Every pair of ranks has the same kind of link, and no two pairs share a channel. A cost is
/// stated for root 0, and need not follow the detours of the reproducible order.
bool is_regular(const Problem& problem) {
  const Layout& layout = *problem.layout;
  return problem.root == 0 && problem.order != Order::tree &&
         ((layout.cache_count() == 1 && problem.has_shared_memory) ||
          (layout.most_ranks_per_host() == 1 && layout.grid().kind == Grid::Kind::crossbar));
}

Traffic over_all_links(const Cost& cost) {
  Cost total;
  for (const Traffic& traffic : cost.links) {
    total += Cost{.links = {traffic}};
  }
  return total.links[0];
}

class Comparison {
 public:
  explicit Comparison(bool has_transforms) : has_transforms_(has_transforms) {}

  void add(std::string_view scope, const char* figure, double stated, double counted,
           Tolerance tolerance) {
    if (!tolerance.allows(stated, counted)) {
      text_ += fmt::format("{} {} {} stated {:g}, counted {:g}", text_.empty() ? "cost:" : ";",
                           scope, figure, stated, counted);
    }
  }

  void add_traffic(std::string_view scope, const Traffic& stated, const Traffic& counted,
                   Tolerance of_rounds, Tolerance of_others) {
    add(scope, "rounds", stated.rounds, counted.rounds, of_rounds);
    add(scope, "messages", stated.messages, counted.messages, of_others);
    // A coded cell is stated by its bytes, which only its kernel knows.
    if (!has_transforms_) {
      add(scope, "volume", stated.volume, counted.volume, of_others);
      add(scope, "busiest", stated.busiest, counted.busiest, of_others);
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  bool has_transforms_;
  std::string text_;
};

/// An entry that is blind to hosts may charge every message to the network, where all the ranks of
/// a host share a port. And traffic on a narrower link may hide behind that on a wider one.
void compare_roughly(Comparison& comparison, const Layout& layout, const Cost& stated,
                     const Cost& counted) {
  constexpr Tolerance from_above{rough.below, std::numeric_limits<double>::infinity(), rough.slack};
  comparison.add_traffic("network", stated.over(Link::network), counted.over(Link::network),
                         from_above, from_above);
  const int sharing = layout.host_count() > 1 ? layout.most_ranks_per_host() : 1;
  comparison.add_traffic("total", over_all_links(stated), over_all_links(counted), rough,
                         {rough.below, rough.above * sharing, rough.slack});
}

bool is_same(const Cost& left, const Cost& right) {
  const auto figures = [](const Traffic& traffic) {
    return std::array{traffic.rounds, traffic.volume, traffic.messages, traffic.busiest};
  };
  return std::ranges::equal(left.links, right.links, {}, figures, figures) &&
         left.reduced == right.reduced && left.copied == right.copied;
}

}  // namespace

std::optional<Fault> cost_fault(const Problem& problem, const Cost& stated, const Cost& counted,
                                bool has_transforms) {
  Comparison comparison{has_transforms};
  comparison.add("vector", "chunks", stated.chunks, counted.chunks, exact);
  if (is_regular(problem)) {
    for (std::size_t link = 0; link < link_count; ++link) {
      comparison.add_traffic(link_names[link], stated.links[link], counted.links[link], exact,
                             near);
    }
  } else {
    compare_roughly(comparison, *problem.layout, stated, counted);
  }
  if (!has_transforms) {
    comparison.add("cells", "reduced", stated.reduced, counted.reduced,
                   is_regular(problem) ? near : rough);
  }
  if (comparison.text().empty()) {
    return std::nullopt;
  }
  return Fault{Promise::cost, comparison.text()};
}

std::optional<Fault> purity_fault(const Algorithm& algorithm, const Problem& problem,
                                  const Parameters& parameters, Schedules schedules) {
  if (problem.root != 0) {
    Problem other = problem;
    other.root = 0;
    if (!refusal_of(algorithm, other, parameters).empty() ||
        !is_same(algorithm.cost(other, parameters), algorithm.cost(problem, parameters))) {
      return Fault{Promise::purity, "the root steers the refusal or the cost"};
    }
  }
  constexpr std::uint64_t one_element = 8;
  if (problem.bytes > one_element) {
    Problem other = problem;
    other.bytes = one_element;
    if (!refusal_of(algorithm, other, parameters).empty()) {
      return Fault{Promise::purity, "it refuses a size below one that it serves"};
    }
    const Schedule first = schedule_of(algorithm, other, parameters, 0);
    if (fingerprint({&first, 1}) != fingerprint(schedules.first(1))) {
      return Fault{Promise::purity, "the size steers the schedule"};
    }
  }
  return std::nullopt;
}

}  // namespace tutti::proofs
