// MAX and MIN all-reduce by digits. A ring sends each element over each link twice, as a candidate
// and as the result. But a candidate's confirmed digits are the result's already, so here one byte
// of every key is settled in each lap round the ring, and each lap confirms the one before.
//
// Cost:   (Dp + p - 2) ts + (1 + (1 - 2/p)(8 + D)/(8D)) m tw for any keys of D bytes.
// Wins:   on long vectors, three hosts or more, and links that are slower than its loops.
// Serves: integers and floats of 32 and 64 bits.
// After "Near-Tight Bounds on the Rate of Collective Communication".
#include "algorithms/coded/digit_kernels.hpp"
#include "algorithms/coded/ring_cost.hpp"
#include "reduce/kernels.hpp"

namespace tutti {
namespace coded {
namespace {

int digits_of(const Problem& problem) {
  return static_cast<int>(size_of(problem.operation->element));
}

/// The last lap ends where the result has reached the last position but one.
int round_count(const Problem& problem) {
  return (digits_of(problem) + 1) * problem.rank_count() - 2;
}

Refusal digits_refusal(const Problem& problem, const Parameters&) {
  const std::optional<Operation>& operation = problem.operation;
  const bool is_served = operation && problem.order == Order::any &&
                         (operation->op == Op::max || operation->op == Op::min) &&
                         (digits_of(problem) == 4 || digits_of(problem) == 8);
  return is_served ? Refusal{} : "needs MAX or MIN of integers or floats of 32 or 64 bits";
}

Cost digits_cost(const Problem& problem, const Parameters&) {
  const double p = problem.rank_count();
  const double digits = digits_of(problem);
  const double rounds = round_count(problem);
  const double flag_cells = (p - 2) / 8;
  Cost cost = ring_cost(problem, rounds, rounds / digits + flag_cells,
                        rounds * digit_message_bits / (8 * digits));
  // Into planes and back, and one digit of a chunk in every round.
  cost.encoded = 2 * p + rounds / digits;
  return cost;
}

/// A rank's cells for one chunk. Chunk c starts its laps at rank c, which is its position 0.
struct Station {
  int chunk;
  Slice planes;
  Slice notes;
  Slice incoming;
  Slice outgoing;
};

Station open_station(Builder& builder, int chunk) {
  const Slice input = builder.input().cell(chunk);
  const auto coded = [&] { return builder.coded(chunk, digit_message_bits); };
  const Station station{chunk, builder.scratch_like(input), coded(), coded(), coded()};
  builder.transform({digit_kernels().split, 0, chunk, {input}, {station.planes, station.notes}});
  return station;
}

DigitKernels::Function kernel_at(int position, int lap, int p) {
  const DigitKernels& kernels = digit_kernels();
  if (position == p - 1) {
    return kernels.decide;
  }
  if (lap == 0) {
    return kernels.offer;
  }
  return position == p - 2 ? kernels.relay_to_decider : kernels.relay;
}

void build_digits(Builder& builder, const Problem& problem, const Parameters&) {
  const Subgroup& ring = builder.everyone();
  const int p = ring.size();
  const int rounds = round_count(problem);
  builder.split(p);
  std::vector<Station> stations;
  for (int round = 0; round <= rounds; ++round, builder.next_round()) {
    const int lap = round / p;
    const int position = round % p;
    if (lap == 0) {
      stations.push_back(open_station(builder, ring.behind(position)));
    }
    const Station& at = stations[static_cast<std::size_t>(position)];
    const Slice incoming = round > 0 ? at.incoming : Slice{};
    const Slice outgoing = round < rounds ? at.outgoing : Slice{};
    if (round > 0) {
      builder.receive(sent_by(ring, ring.behind(1)), incoming);
    }
    builder.transform(
        {kernel_at(position, lap, p), lap, at.chunk, {incoming}, {at.planes, at.notes, outgoing}});
    if (round < rounds) {
      builder.send(ring.rank(ring.ahead(1)), outgoing);
    }
    if (round + p > rounds) {
      builder.transform(
          {digit_kernels().join, 0, at.chunk, {at.planes}, {builder.output().cell(at.chunk)}});
    }
  }
}

}  // namespace

}  // namespace coded

void add_max_digits(Entries& entries) {
  using namespace coded;
  entries.push_back(
      {.collective = Collective::allreduce,
       .name = "max-digits",
       .description = "MAX or MIN round a ring, a byte of every element at a time; for slow links",
       .formula = "(Dp + p - 2) ts + (1 + (1 - 2/p)(8 + D)/(8D)) m tw, with D bytes an element",
       .refusal = digits_refusal,
       .cost = digits_cost,
       .build = build_digits});
}

}  // namespace tutti
