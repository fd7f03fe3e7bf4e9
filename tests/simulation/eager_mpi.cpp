#include "eager_mpi.hpp"

#include "fake_mpi.hpp"
#include "runtime/prepare/arguments.hpp"

namespace tutti::test {

RankSet awaited_natively(const Exercise& exercise, int rank, int rank_count) {
  using enum Collective;
  const Collective collective = exercise.collective;
  if (collective == barrier || exercise.words * sizeof(Word) > Line::eager_bytes) {
    return first_ranks(rank_count);
  }
  RankSet awaited = 0;
  for (const Exercise::Source source : exercise.sources(rank, rank_count)) {
    if (exercise.words_in(source) == 0 && !is_neighbourhood(collective)) {
      continue;
    }
    const int operands = collective == scan || collective == exscan ? rank : rank_count;
    awaited |= reduces(collective) ? first_ranks(operands) : only(source.rank);
  }
  return awaited;
}

RankSet free_to_leave(const Exercise& exercise, int late_rank, int rank_count) {
  using enum Collective;
  const Collective collective = exercise.collective;
  const RankSet others = first_ranks(rank_count) & ~only(late_rank);
  if (exercise.form != CallForm::blocking) {
    return others;
  }
  RankSet unconcerned = 0;
  for (int rank = 0; rank < rank_count; ++rank) {
    unconcerned |= (awaited_natively(exercise, rank, rank_count) & only(late_rank)) == 0
                       ? only(rank) & others
                       : 0;
  }
  if (exercise.words == 0 || lacks_common_size(collective)) {
    return unconcerned;
  }
  // The other calls may pass their data on through any rank, as they do in MPIs.
  if (only_root_sends(collective)) {
    return unconcerned & only(exercise.root);
  }
  if (only_root_receives(collective)) {
    return late_rank == exercise.root ? unconcerned : 0;
  }
  return collective == scan || collective == exscan ? unconcerned & only(0) : 0;
}

}  // namespace tutti::test
