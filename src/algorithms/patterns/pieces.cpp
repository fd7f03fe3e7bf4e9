#include "algorithms/patterns/pieces.hpp"

namespace tutti {
namespace {

void reduce_messages(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                     Source (*source)(const Subgroup&, int), const Slice& own, const Slice& out) {
  if (grouping.is_tree() || subgroup.size() == 1) {
    std::vector<Term> terms;
    for (int member = 0; member < subgroup.size(); ++member) {
      const Span members{member, member + 1};
      terms.push_back(member == subgroup.me() ? Term{members, own}
                                              : Term{members, {}, source(subgroup, member)});
    }
    grouping.combine(builder, terms, own, out);
    return;
  }
  // Starting from the own operand, no message is copied first.
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder.receive_reduce(source(subgroup, subgroup.behind(distance)), Side::left,
                           distance == 1 ? own : out, out);
  }
}

}  // namespace

void reduce_arrivals(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                     const Slice& own, const Slice& out) {
  reduce_messages(builder, subgroup, grouping, sent_by, own, out);
}

void reduce_everywhere(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                       const Slice& own, const Slice& out) {
  builder.publish(subgroup, own);
  reduce_messages(builder, subgroup, grouping, published_by, own, out);
  builder.next_round();
}

void fan_in(Builder& builder, const Subgroup& subgroup, const Grouping& grouping, int root,
            const Slice& own, const Slice& out) {
  if (subgroup.me() == root) {
    reduce_arrivals(builder, subgroup, grouping, own, out);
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

void scatter_and_reduce(Builder& builder, const Subgroup& subgroup, const Grouping& grouping,
                        const SliceOf& part_for, const Slice& out) {
  for (int distance = 1; distance < subgroup.size(); ++distance) {
    builder.send(subgroup.rank(subgroup.ahead(distance)), part_for(subgroup.ahead(distance)));
  }
  reduce_arrivals(builder, subgroup, grouping, part_for(subgroup.me()), out);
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
