#include "runtime/ballot.hpp"

#include <algorithm>

namespace tutti {

Ballot::Ballot(Post& post, std::span<const int> members, int own_index, std::uint64_t key,
               std::int64_t claim, std::span<const std::int64_t> numbers, int fan_out)
    : post_(post), key_(key), letter_(first_number + numbers.size()) {
  letter_[claimed] = claim;
  std::ranges::copy(numbers, letter_.begin() + first_number);

  const auto own = static_cast<std::size_t>(own_index);
  const auto width = static_cast<std::size_t>(fan_out);
  const auto depth_of = [&](std::size_t index) {
    int depth = 0;
    for (; index != 0; index = (index - 1) / width) {
      ++depth;
    }
    return depth;
  };
  const int height = depth_of(members.size() - 1);
  step_up_ = height - depth_of(own);
  step_down_ = height + depth_of(own);
  steps_ = 2 * height + 1;
  const auto member_at = [&](std::size_t index) {
    return Member{static_cast<int>(index), members[index]};
  };
  if (own != 0) {
    parent_ = member_at((own - 1) / width);
  }
  for (std::size_t child = own * width + 1; child < members.size() && children_.size() < width;
       ++child) {
    children_.push_back(member_at(child));
  }
}

Ballot::~Ballot() {
  if (steps_taken_ == step_up_) {
    std::ranges::for_each(children_, [&](Member child) { post_.forget(child.rank, key_); });
  } else if (steps_taken_ == step_down_ && parent_) {
    post_.forget(parent_->rank, key_);
  }
}

bool Ballot::step(const Wait& wait) {
  post_.collect();
  if (steps_taken_ == step_up_) {
    for (const Member child : children_) {
      const Post::Letter theirs = await(child, wait);
      letter_[dissent] += theirs[claimed] != letter_[claimed] ? 1 : 0;
      for (std::size_t place = dissent; place < std::min(letter_.size(), theirs.size()); ++place) {
        letter_[place] += theirs[place];
      }
    }
    if (parent_) {
      post_.send(parent_->rank, key_, letter_);
    }
  }
  if (steps_taken_ == step_down_) {
    if (parent_) {
      letter_ = await(*parent_, wait);
    }
    std::ranges::for_each(children_, [&](Member child) { post_.send(child.rank, key_, letter_); });
  }
  return ++steps_taken_ == steps_;
}

Post::Letter Ballot::await(Member member, const Wait& wait) {
  std::optional<Post::Letter> letter = post_.take(member.rank, key_);
  if (!letter) {
    wait(member.index, [&] {
      post_.collect();
      letter = post_.take(member.rank, key_);
      return letter.has_value();
    });
  }
  return std::move(letter).value();
}

}  // namespace tutti
