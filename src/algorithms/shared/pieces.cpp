#include "algorithms/shared/pieces.hpp"

#include <bit>
#include <optional>
#include <vector>

namespace tutti {
namespace {

/// Reduces a message from each other member, and the rank's own operand, in the tree order.
class TreeReduction {
 public:
  TreeReduction(Builder& builder, const Subgroup& subgroup, bool is_published, const Slice& own)
      : builder_(builder), subgroup_(subgroup), is_published_(is_published), own_(own) {}

  void into(const Slice& out) { combine(0, subgroup_.size(), out, 0); }

 private:
  [[nodiscard]] Source source(int member) const {
    return is_published_ ? published_by(subgroup_, member) : sent_by(subgroup_, member);
  }

  Slice temporary(std::size_t depth) {
    while (temporaries_.size() <= depth) {
      temporaries_.push_back(builder_.scratch_like(own_));
    }
    return temporaries_[depth];
  }

  /// Where the subtree's value lies; nowhere yet, if it is one message.
  std::optional<Slice> evaluate(int first, int count, std::size_t depth) {
    if (count == 1) {
      return first == subgroup_.me() ? std::optional{own_} : std::nullopt;
    }
    combine(first, count, temporary(depth), depth);
    return temporary(depth);
  }

  void combine(int first, int count, Slice out, std::size_t depth) {
    const auto left_count = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - 1)));
    std::optional<Slice> left = evaluate(first, left_count, depth);
    const std::optional<Slice> right = evaluate(first + left_count, count - left_count, depth + 1);
    if (!left && !right) {
      left = temporary(depth);
      builder_.receive(source(first), *left);
    }
    if (!right) {
      builder_.receive_reduce(source(first + left_count), Side::right, *left, out);
    } else if (!left) {
      builder_.receive_reduce(source(first), Side::left, *right, out);
    } else {
      builder_.reduce(*left, *right, out);
    }
  }

  Builder& builder_;
  const Subgroup& subgroup_;
  bool is_published_;
  Slice own_;
  std::vector<Slice> temporaries_;
};

}  // namespace

void reduce_arrivals(Builder& builder, const Subgroup& subgroup, Order order, const Slice& own,
                     const Slice& out) {
  if (subgroup.size() == 1) {
    builder.copy(own, out);
    return;
  }
  if (order == Order::tree) {
    TreeReduction{builder, subgroup, false, own}.into(out);
    return;
  }
  // Growing outwards from the own operand keeps rank order, and no message is copied first.
  Slice so_far = own;
  for (int member = subgroup.me() - 1; member >= 0; --member, so_far = out) {
    builder.receive_reduce(sent_by(subgroup, member), Side::left, so_far, out);
  }
  for (int member = subgroup.me() + 1; member < subgroup.size(); ++member, so_far = out) {
    builder.receive_reduce(sent_by(subgroup, member), Side::right, so_far, out);
  }
}

void reduce_everywhere(Builder& builder, const Subgroup& subgroup, const Slice& own,
                       const Slice& out) {
  if (subgroup.size() == 1) {
    builder.copy(own, out);
    return;
  }
  builder.publish(subgroup, own);
  TreeReduction{builder, subgroup, true, own}.into(out);
  builder.next_round();
}

void fan_in(Builder& builder, const Subgroup& subgroup, Order order, int root, const Slice& own,
            const Slice& out) {
  if (subgroup.me() == root) {
    reduce_arrivals(builder, subgroup, order, own, out);
  } else {
    builder.send(subgroup.rank(root), own);
  }
  builder.next_round();
}

void fan_out(Builder& builder, const Subgroup& subgroup, int root, const Slice& cells) {
  if (subgroup.me() == root) {
    builder.publish(subgroup, cells);
  } else {
    builder.receive(published_by(subgroup, root), cells);
  }
  builder.next_round();
}

void scatter_and_reduce(Builder& builder, const Subgroup& subgroup, Order order,
                        const SliceOf& part_for, const Slice& out) {
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder.send(subgroup.rank(subgroup.ahead(distance)), part_for(subgroup.ahead(distance)));
  }
  reduce_arrivals(builder, subgroup, order, part_for(subgroup.me()), out);
  builder.next_round();
}

void share_with_all(Builder& builder, const Subgroup& subgroup, const Slice& own,
                    const SliceOf& place_of) {
  builder.publish(subgroup, own);
  builder.copy(own, place_of(subgroup.me()));
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder.receive(published_by(subgroup, subgroup.behind(distance)),
                    place_of(subgroup.behind(distance)));
  }
  builder.next_round();
}

}  // namespace tutti
