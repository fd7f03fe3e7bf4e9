#include "algorithms/patterns/grouping.hpp"

#include <algorithm>
#include <bit>

namespace tutti {
namespace {

/// One part of a term, or what several have been reduced to.
struct Value {
  Span leaves;
  Slice cells;
  std::optional<Source> sender;
  bool may_overwrite = false;
};

Slice nth_part(const Slice& cells, int nth, int part_cells) {
  return cells.count == part_cells ? cells
                                   : Slice{cells.buffer, cells.index(nth * part_cells), part_cells};
}

bool are_siblings(Span left, Span right, int leaves) {
  return left.first % (2 * left.size()) == 0 &&
         right.end == std::min(right.first + left.size(), leaves);
}

/// Joins values in as few scratch cells as it can, so that they stay in the cache.
class Joiner {
 public:
  Joiner(Builder& builder, const Slice& model) : builder_(builder), model_(model) {}

  /// The result goes to `out` if that has cells, and else to cells that nothing else needs.
  Value join(Value left, const Value& right, Slice out) {
    if (left.sender && right.sender) {
      const Slice landing = room();
      builder_.receive(*left.sender, landing);
      left = {left.leaves, landing, std::nullopt, true};
    }
    if (out.count == 0) {
      out = left.may_overwrite ? left.cells : right.may_overwrite ? right.cells : room();
    }
    if (left.sender) {
      builder_.receive_reduce(*left.sender, Side::left, right.cells, out);
    } else if (right.sender) {
      builder_.receive_reduce(*right.sender, Side::right, left.cells, out);
    } else {
      builder_.reduce(left.cells, right.cells, out);
    }
    if (right.may_overwrite && right.cells != out) {
      spare_.push_back(right.cells);
    }
    return {{left.leaves.first, right.leaves.end}, out, std::nullopt, true};
  }

 private:
  Slice room() {
    if (spare_.empty()) {
      return builder_.scratch_like(model_);
    }
    const Slice cells = spare_.back();
    spare_.pop_back();
    return cells;
  }

  Builder& builder_;
  Slice model_;
  std::vector<Slice> spare_;
};

void store(Builder& builder, const Value& value, const Slice& out) {
  if (value.sender) {
    builder.receive(*value.sender, out);
  } else {
    builder.copy(value.cells, out);
  }
}

}  // namespace

Grouping::Grouping(const Problem& problem, int radix) {
  const Layout& layout = *problem.layout;
  const int size = layout.rank_count();
  if (problem.order == Order::tree) {
    leaves_ = size;
  } else if (problem.order != Order::any &&
             (radix >= size || std::has_single_bit(static_cast<unsigned>(radix)))) {
    pairs_ = Pairs::among(size);
    leaves_ = first_leaf(size);
    const bool hosts_are_subtrees = pairs_.count == 0 && layout.is_in_blocks() &&
                                    layout.most_ranks_per_host() == layout.fewest_ranks_per_host();
    // Where rank order rules out a host's sum, each rank counts as a host.
    keeps_layout_order_ = layout.most_ranks_per_host() == 1 || hosts_are_subtrees ||
                          (problem.order == Order::rank && !layout.is_in_blocks());
  }
}

Grouping Grouping::within_host(const Problem& problem, int host) {
  const std::vector<int>& ranks = problem.layout->ranks_on_host(host);
  Grouping grouping;
  if (problem.order == Order::tree) {
    grouping.leaves_ = problem.rank_count();
    grouping.first_leaf_ = ranks.front();
  } else if (problem.order != Order::any) {
    grouping.leaves_ = static_cast<int>(ranks.size());
  }
  return grouping;
}

Grouping Grouping::of_hosts(const Problem& problem) {
  Grouping grouping{problem};
  grouping.hosts_ = problem.layout;
  return grouping;
}

int Grouping::first_leaf(int member) const {
  if (hosts_ != nullptr) {
    return member == hosts_->host_count() ? leaves_ : hosts_->ranks_on_host(member).front();
  }
  return pairs_.count == 0 || pairs_.includes(member) ? first_leaf_ + member
                                                      : 2 * pairs_.seat_of(member);
}

Span Grouping::leading_part(Span leaves) const {
  if (!is_tree()) {
    return leaves;
  }
  int size = leaves.first == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(leaves_)))
                               : leaves.first & -leaves.first;
  while (std::min(leaves.first + size, leaves_) > leaves.end) {
    size /= 2;
  }
  return {leaves.first, std::min(leaves.first + size, leaves_)};
}

int Grouping::part_count(Span members) const {
  int count = 0;
  for (Span rest{first_leaf(members.first), first_leaf(members.end)}; rest.size() > 0; ++count) {
    rest.first = leading_part(rest).end;
  }
  return count;
}

Slice Grouping::combine(Builder& builder, const std::vector<Term>& terms, const Slice& model,
                        const Slice& into) const {
  if (terms.size() == 1 && !terms.front().sender && into.count == 0) {
    return terms.front().cells;
  }
  const Span members{terms.front().members.first, terms.back().members.end};
  const Slice result = into.count > 0 ? into : builder.scratch_like(model, part_count(members));
  const int last_end = first_leaf(members.end);
  Span goal = leading_part({first_leaf(members.first), last_end});
  int finished_parts = 0;
  Joiner joiner{builder, model};

  // Values wait here for their right-hand neighbours, as the digits of a binary counter do.
  std::vector<Value> waiting;
  const auto take = [&](Value value) {
    const Slice out = nth_part(result, finished_parts, model.count);
    while (!waiting.empty() &&
           (!is_tree() || are_siblings(waiting.back().leaves, value.leaves, leaves_))) {
      const bool is_last = waiting.size() == 1 && value.leaves.end == goal.end;
      value = joiner.join(waiting.back(), value, is_last ? out : Slice{});
      waiting.pop_back();
    }
    if (value.leaves != goal) {
      waiting.push_back(value);
      return;
    }
    store(builder, value, out);
    goal = leading_part({goal.end, last_end});
    ++finished_parts;
  };

  for (Term term : terms) {
    const int parts = part_count(term.members);
    if (term.sender && parts > 1) {
      term.cells = builder.scratch_like(model, parts);
      builder.receive(*term.sender, term.cells);
      term.sender.reset();
    }
    Span rest{first_leaf(term.members.first), first_leaf(term.members.end)};
    for (int nth = 0; nth < parts; ++nth) {
      const Span leaves = leading_part(rest);
      take({leaves, nth_part(term.cells, nth, model.count), term.sender});
      rest.first = leaves.end;
    }
  }
  return result;
}

}  // namespace tutti
