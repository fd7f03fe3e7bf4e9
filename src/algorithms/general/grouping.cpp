#include "algorithms/general/grouping.hpp"

#include <algorithm>
#include <bit>

namespace tutti {
namespace {

/// One part of a term, or what several have been reduced to.
struct Value {
  Span ranks;
  Slice cells;
  std::optional<Source> sender;
  bool may_overwrite = false;
};

Slice nth_part(const Slice& cells, int nth, int part_cells) {
  return cells.count == part_cells ? cells
                                   : Slice{cells.buffer, cells.index(nth * part_cells), part_cells};
}

bool are_siblings(Span left, Span right, int rank_count) {
  return left.first % (2 * left.size()) == 0 &&
         right.end == std::min(right.first + left.size(), rank_count);
}

/// The result goes to `out` if that has cells, and else to cells that nothing else needs.
Value join(Builder& builder, Value left, const Value& right, const Slice& model, Slice out) {
  if (left.sender && right.sender) {
    const Slice landing = builder.scratch_like(model);
    builder.receive(*left.sender, landing);
    left = {left.ranks, landing, std::nullopt, true};
  }
  if (out.count == 0) {
    out = right.may_overwrite  ? right.cells
          : left.may_overwrite ? left.cells
                               : builder.scratch_like(model);
  }
  if (left.sender) {
    builder.receive_reduce(*left.sender, Side::left, right.cells, out);
  } else if (right.sender) {
    builder.receive_reduce(*right.sender, Side::right, left.cells, out);
  } else {
    builder.reduce(left.cells, right.cells, out);
  }
  return {{left.ranks.first, right.ranks.end}, out, std::nullopt, true};
}

void store(Builder& builder, const Value& value, const Slice& out) {
  if (value.sender) {
    builder.receive(*value.sender, out);
  } else {
    builder.copy(value.cells, out);
  }
}

}  // namespace

Grouping Grouping::of_hosts(const Problem& problem) {
  Grouping grouping{problem};
  grouping.hosts_ = grouping.is_tree_ ? problem.layout : nullptr;
  return grouping;
}

int Grouping::first_rank(int member) const {
  if (hosts_ == nullptr) {
    return first_rank_ + member;
  }
  return member == hosts_->host_count() ? rank_count_ : hosts_->ranks_on_host(member).front();
}

Span Grouping::leading_part(Span ranks) const {
  if (!is_tree_) {
    return ranks;
  }
  int size = ranks.first == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(rank_count_)))
                              : ranks.first & -ranks.first;
  while (std::min(ranks.first + size, rank_count_) > ranks.end) {
    size /= 2;
  }
  return {ranks.first, std::min(ranks.first + size, rank_count_)};
}

int Grouping::part_count(Span members) const {
  int count = 0;
  for (Span rest{first_rank(members.first), first_rank(members.end)}; rest.size() > 0; ++count) {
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
  const int last_end = first_rank(members.end);
  Span goal = leading_part({first_rank(members.first), last_end});
  int finished_parts = 0;

  // Values wait here for their right-hand neighbours, as the digits of a binary counter do.
  std::vector<Value> waiting;
  const auto take = [&](Value value) {
    const Slice out = nth_part(result, finished_parts, model.count);
    while (!waiting.empty() &&
           (!is_tree_ || are_siblings(waiting.back().ranks, value.ranks, rank_count_))) {
      const bool is_last = waiting.size() == 1 && value.ranks.end == goal.end;
      value = join(builder, waiting.back(), value, model, is_last ? out : Slice{});
      waiting.pop_back();
    }
    if (value.ranks != goal) {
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
    Span rest{first_rank(term.members.first), first_rank(term.members.end)};
    for (int nth = 0; nth < parts; ++nth) {
      const Span ranks = leading_part(rest);
      take({ranks, nth_part(term.cells, nth, model.count), term.sender});
      rest.first = ranks.end;
    }
  }
  return result;
}

}  // namespace tutti
