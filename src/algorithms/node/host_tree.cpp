#include "algorithms/node/host_tree.hpp"

#include <map>
#include <mutex>
#include <numeric>
#include <tuple>

#include "algorithms/patterns/counts.hpp"

namespace tutti {
namespace {

/// A line that more ranks read takes longer to serve them than another copy does.
constexpr long most_readers = 16;
/// Costs are counted from a host's schedules, which has to stay quick.
constexpr int most_tree_ranks = 4096;
constexpr std::size_t most_counted_shapes = 8;

std::vector<int> tree_order(const Problem& problem, int host) {
  const HostShape& shape = problem.layout->shapes()[problem.layout->shape_of(host)];
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (problem.order == Order::any) {
    std::ranges::stable_sort(order, {}, [&](int index) {
      const Place& place = shape[static_cast<std::size_t>(index)];
      return std::tuple{place.package, place.numa_node, place.cache};
    });
  }
  return order;
}

/// Some slices of a partial result, whose parts each hold those of `stored`.
struct Holding {
  Span slices;
  Span stored;
  Slice storage;

  [[nodiscard]] Slice cells(int cells_per_slice) const {
    const int part_cells = stored.size() * cells_per_slice;
    const int first = (slices.first - stored.first) * cells_per_slice;
    const int count = slices.size() * cells_per_slice;
    return storage.count == part_cells
               ? storage.part(first, count)
               : storage.strided(first, storage.count / part_cells * count, count, part_cells);
  }
};

}  // namespace

HostTree::HostTree(const Problem& problem, int host, Form form)
    : layout_(problem.layout),
      ranks_(&layout_->ranks_on_host(host)),
      order_(tree_order(problem, host)),
      grouping_(Grouping::within_host(problem, host)),
      tree_(static_cast<int>(order_.size()),
            is_rooted(problem.collective) && layout_->host_of(problem.root) == host
                ? member_of(problem.root)
                : 0),
      slices_(form.slices) {
  for (const auto domain : {&Place::cache, &Place::numa_node, &Place::package, &Place::host}) {
    tree_.join(form.radix,
               [&](int member) { return layout_->place_on_host(rank_of(member)).*domain; });
  }
  for (int level = 1; level <= height(); ++level) {
    long most = 0;
    for (int first = 0; first < std::ssize(order_); first = tree_.subtree(level, first).end) {
      most = std::max(most, std::ssize(tree_.branches(level - 1, first)));
    }
    widths_.push_back(widths_.back() * most);
  }
  trades_ = layout_->host_count() == 1 && !is_rooted(problem.collective) && slices_ == 1 &&
            height() > 0 && tree_.subtree_count(height() - 1) == 2;
}

int HostTree::member_of(int rank) const {
  return static_cast<int>(std::ranges::find(order_, layout_->index_on_host(rank)) - order_.begin());
}

int HostTree::rank_of(int member) const {
  return (*ranks_)[static_cast<std::size_t>(order_[static_cast<std::size_t>(member)])];
}

int HostTree::leader(int slice) const {
  return order_[static_cast<std::size_t>(owner(height(), 0, slice))];
}

// A slice's place in the vector, written with one digit for each level, picks a branch at each. The
// lowest level has the leading digit, so that its messages, which carry the most, are the longest.
// A branch's share follows its size, so that the few ranks of a small one are not swamped.
int HostTree::owner(int level, int member, int slice) const {
  for (; level > 0; --level) {
    const long width = widths_[static_cast<std::size_t>(level)];
    const long radix = width / widths_[static_cast<std::size_t>(level) - 1];
    const long digit = slice * width / slices_ % radix;
    const Span whole = tree_.subtree(level, member);
    const long from_root = digit == 0 ? 0 : (2 * digit + 1) * whole.size() / (2 * radix);
    const long root = tree_.subtree(level - 1, tree_.top(whole)).first - whole.first;
    member = whole.first + static_cast<int>((root + from_root) % whole.size());
  }
  return member;
}

std::vector<HostTree::Run> HostTree::runs(int level, int member, Span slices) const {
  const long width = widths_[static_cast<std::size_t>(level)];
  std::vector<Run> found;
  for (int first = slices.first; first < slices.end; first = found.back().slices.end) {
    const long end = divide_rounding_up((first * width / slices_ + 1) * slices_, width);
    found.push_back({{first, static_cast<int>(end)}, owner(level, member, first)});
  }
  return found;
}

std::vector<int> HostTree::peers(int level, int member, int slice) const {
  std::vector<int> found;
  for (const Span branch : tree_.branches(level - 1, member)) {
    if (member < branch.first || member >= branch.end) {
      found.push_back(rank_of(owner(level - 1, branch.first, slice)));
    }
  }
  return found;
}

std::vector<HostTree::Result> HostTree::reduce(Builder& builder, const Slice& own,
                                               const Slice& out) const {
  const int me = member_of(builder.rank());
  const int width = own.count / slices_;
  const auto of = [&](const Slice& vector, Span slices) {
    return vector.part(slices.first * width, slices.size() * width);
  };
  const auto join = [&](int level, const Holding& holding) -> Holding {
    std::vector<Term> terms;
    for (const Span branch : tree_.branches(level - 1, me)) {
      const int from = owner(level - 1, branch.first, holding.slices.first);
      terms.push_back(from == me ? Term{branch, holding.cells(width)}
                                 : Term{branch, {}, Source{rank_of(from)}});
      if (width == 0 && from != me) {
        builder.receive({rank_of(from)});
      }
    }
    if (terms.size() == 1 || width == 0) {
      return holding;
    }
    const Slice into = level == height() && out.count > 0 ? of(out, holding.slices) : Slice{};
    return {holding.slices, holding.slices,
            grouping_.combine(builder, terms, of(own, holding.slices), into)};
  };

  std::vector<Holding> held = {{{0, slices_}, {0, slices_}, own}};
  for (int level = 1; level <= height(); ++level) {
    const bool is_trade = trades_ && level == height();
    std::vector<Holding> kept;
    for (const Holding& holding : held) {
      for (const Run& run : runs(level, me, holding.slices)) {
        const Holding piece{run.slices, holding.stored, holding.storage};
        if (is_trade || run.owner != me) {
          builder.send(is_trade ? peers(level, me, 0).front() : rank_of(run.owner),
                       piece.cells(width));
        }
        if (is_trade || run.owner == me) {
          kept.push_back(piece);
        }
      }
    }
    held.clear();
    for (const Holding& holding : kept) {
      held.push_back(join(level, holding));
    }
    if (width == 0) {
      builder.fence();
    }
    builder.next_round();
  }
  std::vector<Result> results;
  results.reserve(held.size());
  for (const Holding& holding : held) {
    results.push_back({holding.slices.first, holding.storage});
  }
  return results;
}

void HostTree::spread(Builder& builder, const Slice& vector) const {
  if (slices_ == 1) {
    return spread_whole(builder, vector);
  }
  const int me = member_of(builder.rank());
  const int width = vector.count / slices_;
  std::vector<std::vector<Run>> path = {{{{0, slices_}, me}}};
  for (int level = 1; level <= height(); ++level) {
    std::vector<Run> next;
    for (const Run& run : path.back()) {
      if (run.owner == me) {
        const std::vector<Run> cut = runs(level, me, run.slices);
        next.insert(next.end(), cut.begin(), cut.end());
      }
    }
    path.push_back(std::move(next));
  }
  const auto cells = [&](Span slices) {
    return vector.part(slices.first * width, slices.size() * width);
  };
  const bool is_regular = widths_.back() == std::ssize(order_);
  for (int level = height(); level > 0; --level) {
    // A channel has one audience. Above an irregular tree's lowest level, a rank has several.
    const auto channel =
        static_cast<std::uint8_t>(level == 1 || (is_regular && level <= last_channel) ? level : 0);
    for (const Run& run : path[static_cast<std::size_t>(level)]) {
      std::vector<int> readers =
          run.owner == me ? peers(level, me, run.slices.first) : std::vector<int>{};
      if (channel != 0) {
        readers.insert(readers.begin(), builder.rank());
        builder.publish({std::move(readers), 0, channel}, cells(run.slices));
        continue;
      }
      for (const int reader : readers) {
        builder.send(reader, cells(run.slices));
      }
    }
    for (const Run& run : path[static_cast<std::size_t>(level)]) {
      if (run.owner != me) {
        builder.receive({rank_of(run.owner), channel}, cells(run.slices));
      }
    }
    builder.next_round();
  }
}

// A rank publishes once to its children at all levels, or if they are many to those in its own
// cache apart.
void HostTree::spread_whole(Builder& builder, const Slice& vector) const {
  const int me = member_of(builder.rank());
  const int top = height() - (trades_ ? 1 : 0);
  long most_children = 0;
  for (std::size_t level = 1; level <= static_cast<std::size_t>(top); ++level) {
    most_children += widths_[level] / widths_[level - 1] - 1;
  }
  const auto channel = [&](int level) -> std::uint8_t {
    return level > 1 && most_children > most_readers ? 2 : 1;
  };
  const int own_height = std::min(top, tree_.height_of(me));
  builder.next_round(top - own_height);
  if (own_height < top) {
    builder.receive({rank_of(tree_.parent(me)), channel(own_height + 1)}, vector);
  }
  if (vector.count == 0) {
    builder.fence();
  }
  std::vector<int> readers = {builder.rank()};
  for (int level = own_height; level > 0; --level) {
    const std::vector<int> children = peers(level, me, 0);
    readers.insert(readers.end(), children.begin(), children.end());
    if (level == 1 || channel(level - 1) != channel(level)) {
      builder.publish({std::exchange(readers, {builder.rank()}), 0, channel(level)}, vector);
    }
  }
  builder.next_round(own_height);
}

void HostTree::collect(Builder& builder, const std::vector<Result>& results) const {
  const auto leading_rank = [&](int slice) { return rank_of(owner(height(), 0, slice)); };
  const int root = leading_rank(0);
  const int width = builder.output().count / slices_;
  for (const Result& result : results) {
    if (builder.rank() != root) {
      builder.send(root, result.cells);
    }
  }
  for (int slice = 1; builder.rank() == root && slice < slices_; ++slice) {
    if (const int from = leading_rank(slice); from != root) {
      builder.receive({from}, builder.output().part(slice * width, width));
    }
  }
}

void HostTree::build(Builder& builder, Collective collective) const {
  if (collective != Collective::barrier) {
    builder.split(slices_);
  }
  const bool is_root = builder.rank() == rank_of(owner(height(), 0, 0));
  if (collective == Collective::bcast) {
    spread(builder, is_root ? builder.input() : builder.output());
  } else if (collective == Collective::reduce) {
    collect(builder, reduce(builder, builder.input(), is_root ? builder.output() : Slice{}));
  } else {
    reduce(builder, builder.input(), builder.output());
    spread(builder, builder.output());
  }
}

Cost HostTree::cost(const Problem& problem, Form form) {
  // A hierarchy asks again for each algorithm between hosts, and every communicator for itself.
  using Subject = std::tuple<Collective, bool, int, int, bool, HostShape>;
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<Subject, Cost>;
  constexpr std::size_t most_known = 256;

  const Layout& layout = *problem.layout;
  const bool is_exact = problem.order == Order::any;
  const auto cost_on = [&](const HostShape& shape) {
    const Subject subject{problem.collective,       is_exact, form.radix, form.slices,
                          layout.host_count() == 1, shape};
    const std::lock_guard lock{mutex};
    if (const auto found = known.find(subject); found != known.end()) {
      return found->second;
    }
    const Layout alone{shape};
    const Problem local{problem.collective, &alone, 0, is_exact ? Order::any : Order::same_bits};
    HostTree tree{local, 0, form};
    tree.trades_ = tree.trades_ && layout.host_count() == 1;
    std::vector<Schedule> schedules;
    for (int rank = 0; rank < alone.rank_count(); ++rank) {
      Builder builder{local.collective, alone.rank_count(), rank};
      tree.build(builder, local.collective);
      schedules.push_back(std::move(builder).finish());
    }
    if (known.size() == most_known) {
      known.clear();
    }
    Counts counts;
    return known[subject] = count(local, schedules, counts);
  };
  const std::vector<HostShape>& shapes = layout.shapes();
  Cost cost = cost_on(*std::ranges::max_element(shapes, {}, &HostShape::size));
  for (std::size_t shape = 0; shape < std::min(shapes.size(), most_counted_shapes); ++shape) {
    cost.posted = std::max(cost.posted, cost_on(shapes[shape]).posted);
  }
  return cost;
}

Refusal HostTree::refusal(const Layout& layout) {
  return layout.most_ranks_per_host() > most_tree_ranks ? "needs at most 4096 ranks on a host"
                                                        : Refusal{};
}

}  // namespace tutti
