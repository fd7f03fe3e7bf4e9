#include "algorithms/shared/pieces.hpp"

#include <bit>
#include <optional>
#include <vector>

namespace tutti {
namespace {

/// Reduces a message from each other member, and the rank's own operand, in the tree order.
class TreeReduction {
 public:
  TreeReduction(Builder& builder, const Team& team, bool is_published, const Slice& own)
      : builder_(builder), team_(team), is_published_(is_published), own_(own) {}

  void into(const Slice& out) { combine(0, team_.size(), out, 0); }

 private:
  [[nodiscard]] Source source(int member) const {
    return is_published_ ? published_by(team_, member) : sent_by(team_, member);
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
      return first == team_.me() ? std::optional{own_} : std::nullopt;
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
  const Team& team_;
  bool is_published_;
  Slice own_;
  std::vector<Slice> temporaries_;
};

}  // namespace

void reduce_arrivals(Builder& builder, const Team& team, Order order, const Slice& own,
                     const Slice& out) {
  if (team.size() == 1) {
    builder.copy(own, out);
    return;
  }
  if (order == Order::tree) {
    TreeReduction{builder, team, false, own}.into(out);
    return;
  }
  // Growing outwards from the own operand keeps rank order, and no message is copied first.
  Slice so_far = own;
  for (int member = team.me() - 1; member >= 0; --member, so_far = out) {
    builder.receive_reduce(sent_by(team, member), Side::left, so_far, out);
  }
  for (int member = team.me() + 1; member < team.size(); ++member, so_far = out) {
    builder.receive_reduce(sent_by(team, member), Side::right, so_far, out);
  }
}

void reduce_everywhere(Builder& builder, const Team& team, const Slice& own, const Slice& out) {
  if (team.size() == 1) {
    builder.copy(own, out);
    return;
  }
  builder.publish(team, own);
  TreeReduction{builder, team, true, own}.into(out);
  builder.next_round();
}

void fan_in(Builder& builder, const Team& team, Order order, int root, const Slice& own,
            const Slice& out) {
  if (team.me() == root) {
    reduce_arrivals(builder, team, order, own, out);
  } else {
    builder.send(team.rank(root), own);
  }
  builder.next_round();
}

void fan_out(Builder& builder, const Team& team, int root, const Slice& cells) {
  if (team.me() == root) {
    builder.publish(team, cells);
  } else {
    builder.receive(published_by(team, root), cells);
  }
  builder.next_round();
}

void scatter_and_reduce(Builder& builder, const Team& team, Order order, const SliceOf& part_for,
                        const Slice& out) {
  for (int distance = 1; distance < team.size(); ++distance) {
    builder.send(team.rank(team.ahead(distance)), part_for(team.ahead(distance)));
  }
  reduce_arrivals(builder, team, order, part_for(team.me()), out);
  builder.next_round();
}

void share_with_all(Builder& builder, const Team& team, const Slice& own, const SliceOf& place_of) {
  builder.publish(team, own);
  builder.copy(own, place_of(team.me()));
  for (int distance = 1; distance < team.size(); ++distance) {
    builder.receive(published_by(team, team.behind(distance)), place_of(team.behind(distance)));
  }
  builder.next_round();
}

}  // namespace tutti
