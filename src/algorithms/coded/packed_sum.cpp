// Exact sums of integers whose values lie in a narrow range. Each message is packed by itself, into
// as many bits as its own range needs, so ranks need not agree on a width and any data is summed
// correctly. The sums of a chunk grow round a ring, or go straight to its owner in the direct form;
// then they circle the ring, still packed.
//
// Cost:   2(p - 1) ts + (1 - 1/p)(2b + lg p)/w m tw in the direct form, for values that span b of
//         their w bits. The ring form sends up to lg p bits an element more, but only to one
//         neighbour. No choice may depend on a rank's data, so the model assumes b = w/2.
// Wins:   on links that are slower than its loops. At worst it sends what `ring` does, and headers.
// Serves: integers of 32 and 64 bits.
// After "Near-Tight Bounds on the Rate of Collective Communication".
#include <algorithm>
#include <cmath>

#include "algorithms/coded/packing_kernels.hpp"
#include "algorithms/coded/ring_cost.hpp"
#include "reduce/kernels.hpp"

namespace tutti {
namespace coded {
namespace {

constexpr std::array<std::string_view, 2> packed_form_names = {"ring", "direct"};
constexpr std::array<Parameter, 1> packed_parameters = {{{Key::form, 0, 1, packed_form_names}}};

bool is_direct(const Parameters& parameters) { return parameters.get(Key::form) == 1; }

int bits_of(const Problem& problem) {
  return 8 * static_cast<int>(size_of(problem.operation->element));
}

std::vector<Parameters> packed_variants(const Problem&) { return {{{Key::form, 0}}}; }

Refusal packed_refusal(const Problem& problem, const Parameters&) {
  const std::optional<Operation>& operation = problem.operation;
  const bool is_served = operation && problem.order == Order::any && operation->op == Op::sum &&
                         is_integer(operation->element) && bits_of(problem) >= 32;
  return is_served ? Refusal{} : "needs a sum of integers of 32 or 64 bits";
}

Cost packed_cost(const Problem& problem, const Parameters& parameters) {
  const double p = problem.rank_count();
  const double growth = std::log2(p) / bits_of(problem);
  const double sum_share = std::min(1.0, 0.5 + growth);
  const double cells = (p - 1) * ((is_direct(parameters) ? 0.5 : sum_share) + sum_share);
  Cost cost = ring_cost(problem, 2 * (p - 1), cells, 2 * (p - 1));
  // Packing reads a cell twice: first for its range.
  cost.encoded = 2 * p + 2 * (p - 1);
  return cost;
}

/// A rank's steps. The output holds partial sums until the results replace them.
class PackedSum {
 public:
  PackedSum(Builder& builder, int bits)
      : builder_(builder), subgroup_(builder.everyone()), bits_(bits) {
    builder.split(subgroup_.size());
    for (int chunk = 0; chunk < subgroup_.size(); ++chunk) {
      outgoing_.push_back(builder.coded(chunk, bits));
    }
  }

  void sum_round_ring() {
    for (int step = 1; step < subgroup_.size(); ++step, builder_.next_round()) {
      const int sent = subgroup_.behind(step);
      send(subgroup_.ahead(1), sent, step == 1 ? input(sent) : output(sent));
      add(subgroup_.behind(1), subgroup_.behind(step + 1), input(subgroup_.behind(step + 1)));
    }
  }

  void sum_at_owners() {
    const int own = subgroup_.me();
    for (int step = 1; step < subgroup_.size(); ++step, builder_.next_round()) {
      send(subgroup_.ahead(step), subgroup_.ahead(step), input(subgroup_.ahead(step)));
      add(subgroup_.behind(step), own, step == 1 ? input(own) : output(own));
      builder_.fence();
    }
  }

  void share_results() {
    pack(subgroup_.me(), output(subgroup_.me()));
    for (int step = 1; step < subgroup_.size(); ++step, builder_.next_round()) {
      const int arriving = subgroup_.behind(step);
      builder_.send(subgroup_.rank(subgroup_.ahead(1)), outgoing(subgroup_.behind(step - 1)));
      builder_.receive(sent_by(subgroup_, subgroup_.behind(1)), outgoing(arriving));
    }
    for (int step = 1; step < subgroup_.size(); ++step) {
      unpack(subgroup_.behind(step), outgoing(subgroup_.behind(step)), {});
    }
  }

 private:
  [[nodiscard]] Slice input(int chunk) const { return builder_.input().cell(chunk); }
  [[nodiscard]] Slice output(int chunk) const { return builder_.output().cell(chunk); }
  [[nodiscard]] Slice outgoing(int chunk) const {
    return outgoing_[static_cast<std::size_t>(chunk)];
  }

  void pack(int chunk, const Slice& values) {
    builder_.transform({packing_kernels().pack, 0, chunk, {values}, {outgoing(chunk)}});
  }

  void unpack(int chunk, const Slice& message, const Slice& addend) {
    builder_.transform({packing_kernels().unpack, 0, chunk, {message, addend}, {output(chunk)}});
  }

  void send(int member, int chunk, const Slice& values) {
    pack(chunk, values);
    builder_.send(subgroup_.rank(member), outgoing(chunk));
  }

  void add(int member, int chunk, const Slice& addend) {
    const Slice message = builder_.coded(chunk, bits_);
    builder_.receive(sent_by(subgroup_, member), message);
    unpack(chunk, message, addend);
  }

  Builder& builder_;
  const Subgroup& subgroup_;
  int bits_;
  std::vector<Slice> outgoing_;
};

void build_packed(Builder& builder, const Problem& problem, const Parameters& parameters) {
  PackedSum steps{builder, bits_of(problem)};
  if (is_direct(parameters)) {
    steps.sum_at_owners();
  } else {
    steps.sum_round_ring();
  }
  steps.share_results();
}

}  // namespace

}  // namespace coded

void add_packed_sum(Entries& entries) {
  using namespace coded;
  entries.push_back(
      {.collective = Collective::allreduce,
       .name = "packed-sum",
       .description = "integer sums, each message packed into the bits that its range needs",
       .formula = "2(p - 1) ts + 2(1 - 1/p)(1/2 + lg p/w) m tw, if values span half their w bits",
       .parameters = packed_parameters,
       .variants = packed_variants,
       .refusal = packed_refusal,
       .cost = packed_cost,
       .build = build_packed});
}

}  // namespace tutti
