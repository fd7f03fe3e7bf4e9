#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>

#include "mpi/verify.hpp"
#include "runtime/floating_point.hpp"

namespace tutti::mpi {
namespace {

using Bytes = std::vector<std::byte>;

/// One of the program's buffers, packed.
class Snapshot {
 public:
  Snapshot(const UserBuffer& buffer, int block_count) : buffer_(buffer), block_count_(block_count) {
    for (int block = 0; block < block_count; ++block) {
      const std::size_t start = bytes.size();
      bytes.resize(start + buffer.size(block));
      if (buffer.size(block) != 0) {
        buffer.read(block, 0, buffer.size(block), &bytes[start]);
      }
    }
  }

  void restore() const {
    std::size_t start = 0;
    for (int block = 0; block < block_count_; start += buffer_.size(block++)) {
      if (buffer_.size(block) != 0) {
        buffer_.write(block, 0, buffer_.size(block), &bytes[start]);
      }
    }
  }

  Bytes bytes;

 private:
  const UserBuffer& buffer_;
  int block_count_;
};

struct Results {
  const Bytes& input;
  std::size_t output_start;  ///< Which byte of the input the output's first one is a reduction of.
  const Bytes& ours;
  const Bytes& natives;
};

template <typename Real>
Real real_at(const Bytes& bytes, std::size_t index) {
  Real value;
  std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
  return value;
}

/// The first element in which two sums or products differ by more than the order of their
/// operations can explain. A complex number is two `parts`.
template <typename Real>
std::optional<std::size_t> first_beyond_rounding(const Results& results, Op op, std::size_t parts,
                                                 const CommBootstrap& ranks) {
  using Limits = std::numeric_limits<Real>;
  const auto magnitude = [&](const Bytes& bytes, std::size_t element) {
    long double sum = 0;
    for (std::size_t part = 0; part < parts; ++part) {
      sum += std::abs(real_at<Real>(bytes, element * parts + part));
    }
    return sum;
  };
  // No partial sum exceeds the summed magnitudes, and no partial product's exponent the summed
  // ones.
  std::vector<long double> reach(results.input.size() / sizeof(Real) / parts);
  for (std::size_t element = 0; element < reach.size(); ++element) {
    const long double size = magnitude(results.input, element);
    reach[element] = op == Op::sum ? size : std::abs(std::log2(size)) + 1;
  }
  for (std::size_t done = 0; done < reach.size(); done += INT_MAX) {
    require_success(
        PMPI_Allreduce(MPI_IN_PLACE, &reach[done],
                       static_cast<int>(std::min<std::size_t>(INT_MAX, reach.size() - done)),
                       MPI_LONG_DOUBLE, MPI_SUM, ranks.comm()),
        "MPI_Allreduce");
  }
  const long double tolerance =
      8 * static_cast<long double>(ranks.members().size()) * Limits::epsilon();
  for (std::size_t index = 0; index < results.ours.size() / sizeof(Real); ++index) {
    const std::size_t element = index / parts;
    const long double bound = reach[results.output_start / sizeof(Real) / parts + element];
    const bool stays_in_range =
        bound < (op == Op::sum ? Limits::max() / 2 : -Limits::min_exponent - Limits::digits);
    const long double error =
        std::abs(static_cast<long double>(real_at<Real>(results.ours, index)) -
                 real_at<Real>(results.natives, index));
    const long double scale = op == Op::sum ? bound : magnitude(results.natives, element);
    if (stays_in_range && !(error <= tolerance * scale)) {
      return element;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> first_difference(const Results& results, const PlannedCall& planned,
                                            const CommBootstrap& ranks) {
  const std::optional<Operation>& operation = planned.demand.operation;
  if (!operation || is_exact(*operation)) {
    const auto differing = std::ranges::mismatch(results.ours, results.natives).in1;
    if (differing == results.ours.end()) {
      return std::nullopt;
    }
    return static_cast<std::size_t>(differing - results.ours.begin()) /
           planned.call.reducer.element_bytes;
  }
  switch (const Element element = operation->element) {
    using enum Element;
    case float32:
    case complex_float32:
      return first_beyond_rounding<float>(results, operation->op, element == float32 ? 1 : 2,
                                          ranks);
    case float64:
    case complex_float64:
      return first_beyond_rounding<double>(results, operation->op, element == float64 ? 1 : 2,
                                           ranks);
    case long_double:
    case complex_long_double:
      return first_beyond_rounding<long double>(results, operation->op,
                                                element == long_double ? 1 : 2, ranks);
    default:
      return std::nullopt;
  }
}

/// Nothing bounds the rounding of a user's op, and a host may break ties of pairs that hold NaN or
/// signed zeros another way.
bool native_is_a_reference(const PlannedCall& planned, int rank_count) {
  const Demand& demand = planned.demand;
  const bool is_float_pair =
      demand.operation && demand.operation->element >= Element::pair_float32_int32;
  // Open MPI hangs where one rank has a count of zero and another an empty type.
  const bool is_empty = planned.call.bytes == 0 && !lacks_common_size(demand.collective);
  return rank_count > 1 && !is_empty && planned.call.reducer.user_op == nullptr && !is_float_pair &&
         demand.native_objection.empty();
}

}  // namespace

Outcome run_and_verify(Communicator& view, const PlannedCall& planned, PassOn pass_on) {
  if (planned.decision->is_native() || !native_is_a_reference(planned, view.team().size())) {
    return view.run(planned);
  }
  const Call& call = planned.call;
  const int output_blocks = receives_from_each(call.collective) ? view.team().size() : 1;
  const bool has_input_blocks = sends_to_each(call.collective);
  const Snapshot input{call.input, has_input_blocks ? view.team().size() : 1};
  const Snapshot before{call.output, output_blocks};
  require_success(pass_on.call(pass_on.context), "own collective");
  const Snapshot natives{call.output, output_blocks};
  before.restore();
  if (call.is_in_place) {
    input.restore();
  }
  const char* algorithm = planned.decision->label->algorithm;
  const Outcome outcome = view.run(planned);
  const Snapshot ours{call.output, output_blocks};

  std::size_t output_start = 0;
  for (int block = 0; has_input_blocks && block < view.team().rank(); ++block) {
    output_start += call.input.size(block);
  }
  const Results results{input.bytes, output_start, ours.bytes, natives.bytes};
  const DefaultFloatingPoint environment;
  if (const auto element = first_difference(results, planned, view.bootstrap())) {
    const std::size_t bytes = call.reducer.element_bytes;
    const auto spelt = [&](const Bytes& result) {
      const auto* first = reinterpret_cast<const unsigned char*>(&result[*element * bytes]);
      return fmt::format("{:02x}", fmt::join(first, first + bytes, " "));
    };
    abort_job(fmt::format(
        "TUTTI_VERIFY: {} by {} differs from the host MPI's result on rank {}, at byte {}: [{}] "
        "against [{}]",
        function_name(call.collective), algorithm, view.team().context().own_rank(),
        *element * bytes, spelt(ours.bytes), spelt(natives.bytes)));
  }
  return outcome;
}

Outcome run_and_verify_edges(Communicator& view, const PlannedCall& planned, PassOn pass_on) {
  const Call& call = planned.call;
  if (planned.decision->is_native() || view.team().size() == 1) {
    return view.run(planned);
  }
  const auto take_snapshots = [&] {
    std::vector<Snapshot> blocks;
    blocks.reserve(call.edges.size());
    std::ranges::for_each(call.edges, [&](const Edge& edge) { blocks.emplace_back(edge.in, 1); });
    return blocks;
  };
  const std::vector<Snapshot> before = take_snapshots();
  require_success(pass_on.call(pass_on.context), "own collective");
  const std::vector<Snapshot> natives = take_snapshots();
  std::ranges::for_each(before, &Snapshot::restore);
  const Outcome outcome = view.run(planned);
  const std::vector<Snapshot> ours = take_snapshots();
  for (std::size_t index = 0; index < ours.size(); ++index) {
    const Edge& edge = call.edges[index];
    // MPIs differ in how they match several blocks from one rank, and some are wrong.
    const bool has_twin = std::ranges::any_of(
        call.edges, [&](const Edge& other) { return other.rank == edge.rank && other.key != 0; });
    if (!has_twin && ours[index].bytes != natives[index].bytes) {
      abort_job(
          fmt::format("TUTTI_VERIFY: {} differs from the host MPI's result on rank {}, in the "
                      "block from rank {}",
                      function_name(call.collective), view.team().context().own_rank(),
                      view.team().reach().job_rank(edge.rank)));
    }
  }
  return outcome;
}

}  // namespace tutti::mpi
