// Setting up a transport takes steps that may fail on any rank, after which all must go on alike.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "transport/transport.hpp"

namespace tutti {

/// A failure that only shows that another rank has failed.
struct FollowingFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Result>
struct JointOutcome {
  std::vector<Result> results;  ///< By member; empty if the step threw on any.
  int failed_rank = -1;         ///< In the job: one on which it did.
  std::string failure;          ///< What it threw there.
};

/// Collective: runs `step` on every member, and gives them all the same outcome.
template <typename Step, typename Result = std::invoke_result_t<Step>>
JointOutcome<Result> take_joint_step(Bootstrap& group, Step step,
                                     const std::function<void()>& while_waiting = {}) {
  enum class Blame : std::uint8_t { none, anothers, own };
  struct Record {
    Result result;
    Blame blame;
  } own{};
  std::array<char, 320> text{};
  try {
    own.result = step();
  } catch (const std::exception& error) {
    own.blame =
        dynamic_cast<const FollowingFailure*>(&error) != nullptr ? Blame::anothers : Blame::own;
    std::string_view{error.what()}.copy(text.data(), text.size() - 1);
  }
  const std::vector<Record> all = all_gather(group, own, while_waiting);
  if (const auto worst = std::ranges::max_element(all, {}, &Record::blame);
      worst->blame != Blame::none) {
    const auto member = static_cast<std::size_t>(worst - all.begin());
    return {.failed_rank = group.members()[member],
            .failure = all_gather(group, text)[member].data()};
  }
  JointOutcome<Result> outcome{std::vector<Result>(all.size())};
  std::ranges::transform(all, outcome.results.begin(), &Record::result);
  return outcome;
}

}  // namespace tutti
