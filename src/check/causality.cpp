// A signal vouches for the ranks that its sender had heard of at its last fence, and for no more:
// without a fence, the executor may send it before an earlier receive has finished.
#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

class RankSet {
 public:
  RankSet(std::size_t rank_count, std::size_t member) : words_(rank_count / word_bits + 1) {
    words_[member / word_bits] = std::uint64_t{1} << member % word_bits;
  }

  void add(const RankSet& others) {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      words_[word] |= others.words_[word];
    }
  }

  [[nodiscard]] bool has(std::size_t rank) const {
    return (words_[rank / word_bits] >> rank % word_bits & 1) != 0;
  }

 private:
  static constexpr std::size_t word_bits = 64;
  std::vector<std::uint64_t> words_;
};

}  // namespace

void prove_causality(Schedules schedules, const Messages& messages) {
  const std::size_t rank_count = schedules.size();
  std::vector<RankSet> heard;
  std::vector<std::size_t> last_snapshot;
  for (std::size_t rank = 0; rank < rank_count; ++rank) {
    heard.emplace_back(rank_count, rank);
    last_snapshot.push_back(rank);
  }
  std::vector<RankSet> snapshots = heard;
  std::vector<std::size_t> snapshot_sent(messages.step_count());
  for (const StepPlace place : sequential_order(schedules, messages)) {
    const std::size_t rank = at(place.rank);
    const Action action = schedules[rank].steps[at(place.step)].action;
    if (is_outgoing(action)) {
      snapshot_sent[messages.number(place)] = last_snapshot[rank];
    } else if (is_incoming(action)) {
      heard[rank].add(snapshots[snapshot_sent[messages.number(messages.source_of(place))]]);
    } else if (action == Action::fence) {
      last_snapshot[rank] = snapshots.size();
      snapshots.push_back(heard[rank]);
    }
  }
  for (std::size_t rank = 0; rank < rank_count; ++rank) {
    for (std::size_t other = 0; other < rank_count; ++other) {
      if (!heard[rank].has(other)) {
        throw Broken{Promise::causality,
                     fmt::format("rank {} can leave before rank {} has entered", rank, other)};
      }
    }
  }
}

}  // namespace tutti::proofs
