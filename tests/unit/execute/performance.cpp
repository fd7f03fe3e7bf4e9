#include "performance.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tutti::test {
namespace {

constexpr Word untouched = 0xdeadbeef;

Exercise as_nonblocking(Exercise exercise) {
  exercise.form = CallForm::nonblocking;
  return exercise;
}

}  // namespace

Data Performance::Blocks::lay_out(const Exercise& exercise, Handle type, std::size_t guard_words) {
  const Collective collective = exercise.collective;
  const bool has_types =
      collective == Collective::alltoallw || collective == Collective::neighbor_alltoallw;
  stride = exercise.type == padded_type ? 2 : 1;
  std::size_t elements = 0;
  for (const int count : counts) {
    starts.push_back(guard_words + elements * stride);
    displacements.push_back(static_cast<int>(elements * (has_types ? stride * sizeof(Word) : 1)));
    elements += static_cast<std::size_t>(count);
  }
  types.assign(has_types ? counts.size() : 0, type);
  words.resize(elements * stride + 2 * guard_words);
  Data data{words.data() + guard_words,
            counts.empty() ? static_cast<int>(exercise.words) : counts.front(), type};
  if (has_counts(collective)) {
    data.counts = counts.data();
    data.displacements = displacements.data();
    data.types = types.data();
  }
  return data;
}

Performance::Performance(const Exercise& exercise, Team& team)
    : exercise_(exercise), team_(team), sources_(exercise.sources(team.rank(), team.size())) {
  const Collective collective = exercise.collective;
  const int rank = team.rank();
  for (int block = 0, blocks = exercise.input_blocks(rank, team.size()); block < blocks; ++block) {
    input_.counts.push_back(static_cast<int>(exercise.words_in({rank, block})));
  }
  for (const Exercise::Source source : sources_) {
    output_.counts.push_back(static_cast<int>(room_for(source)));
    if (room_for(source) < exercise.words_in(source)) {
      expected_outcome_ = Outcome::truncated;
    }
  }
  const Handle type = exercise.has_own_type ? handles().copy_type(exercise.type) : exercise.type;
  arguments_ = {.collective = collective,
                .form = exercise.form,
                .root = exercise.root,
                .op = reduces(collective) ? exercise.op : 0,
                .send = input_.lay_out(exercise, type, 1),
                .receive = output_.lay_out(exercise, type,
                                           1 + (exercise.salt + 5 * static_cast<Word>(rank)) % 16)};
  if (collective == Collective::bcast) {
    arguments_.send = arguments_.receive =
        rank == exercise.root ? arguments_.send : arguments_.receive;
  } else if (collective == Collective::reduce_scatter) {
    arguments_.receive.counts = input_.counts.data();
    arguments_.receive.displacements = nullptr;
  }
  arguments_.send.is_in_place = exercise.is_in_place;
  fill(0);
  if (exercise.forced.algorithm != nullptr) {
    Forced forced;
    forced[index_of(collective)] = exercise.forced;
    team.force(forced);
  }
}

FakeHandles& Performance::handles() const {
  return static_cast<FakeHandles&>(team_.context().native().handles());
}

std::size_t Performance::room_for(Exercise::Source source) const {
  const auto sent = static_cast<std::int64_t>(exercise_.words_in(source));
  return static_cast<std::size_t>(
      std::max(std::min<std::int64_t>(1, sent), sent + exercise_.spare_words));
}

void Performance::fill(std::uint32_t round) {
  const int rank = team_.rank();
  std::ranges::fill(output_.words, untouched);
  for (std::size_t block = 0; block < sources_.size(); ++block) {
    const Exercise::Source source = sources_[block];
    const std::size_t count = std::min(exercise_.words_in(source), room_for(source));
    for (std::size_t index = 0; index < count; ++index) {
      output_.at(block, index) = exercise_.output(source, index, round, rank, team_.size());
    }
  }
  expected_output_ = output_.words;
  std::ranges::fill(output_.words, untouched);
  Blocks& input = exercise_.is_in_place ? output_ : input_;
  for (std::size_t block = 0; block < input_.starts.size(); ++block) {
    const Exercise::Source source{rank, static_cast<int>(block)};
    for (std::size_t index = 0, count = exercise_.words_in(source); index < count; ++index) {
      input.at(block, index) = exercise_.input(source, index, round);
    }
  }
  expected_input_ = input.words;
}

void Performance::free_own_type() {
  if (exercise_.has_own_type) {
    handles().free_type(arguments_.send.type);
  }
}

const BoundCall& Performance::bind() {
  const BoundCall* bound = team_.bind(arguments_);
  if (bound == nullptr) {
    fail("an argument");
  }
  free_own_type();
  return *bound;
}

void Performance::bind(Flight& flight) {
  if (flight.bind(team_, arguments_) == nullptr) {
    fail("an argument");
  }
  free_own_type();
  for (Blocks* blocks : {&input_, &output_}) {
    std::ranges::fill(blocks->counts, -1);
    std::ranges::fill(blocks->displacements, -1);
    std::ranges::fill(blocks->types, 0);
  }
}

void Performance::act_as_native() {
  if ((exercise_.is_in_place ? output_ : input_).words != expected_input_) {
    fail("the native MPI's input");
  }
  std::ranges::copy(expected_output_, output_.words.begin());
}

void Performance::check(Outcome outcome) const {
  if (outcome != expected_outcome_) {
    fail("the outcome");
  }
  if (output_.words != expected_output_) {
    fail("the output");
  }
  if (!exercise_.is_in_place && input_.words != expected_input_) {
    fail("the input");
  }
}

void Performance::fail(std::string_view what) const {
  throw std::runtime_error{fmt::format("{} is wrong on rank {} of {}, in {}", what, team_.rank(),
                                       team_.size(), exercise_.describe())};
}

const BoundCall& perform(const Exercise& exercise, Team& team) {
  Performance performance{exercise, team};
  const BoundCall& bound = performance.bind();
  const auto do_nothing = [] { return 0; };
  performance.check(team.run(bound, NativeCall::to(do_nothing)).outcome);
  return bound;
}

CheckedFlight::CheckedFlight(const Exercise& exercise, Team& team)
    : performance_(as_nonblocking(exercise), team) {
  performance_.bind(flight);
  expect(flight.open(), "the call was left to the native MPI");
}

void CheckedFlight::finish() {
  flight.wait_until([this] { return flight.is_over(); });
  performance_.check(flight.finish());
}

}  // namespace tutti::test
