#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>

#include "mpi/floating_point.hpp"
#include "mpi/verify.hpp"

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

struct Outcome {
  const Bytes& input;
  std::size_t output_start;  ///< Which byte of the input the output's first one is a reduction of.
  const Bytes& ours;
  const Bytes& hosts;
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
std::optional<std::size_t> first_beyond_rounding(const Outcome& outcome, Op op, std::size_t parts,
                                                 Company& company) {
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
  std::vector<long double> reach(outcome.input.size() / sizeof(Real) / parts);
  for (std::size_t element = 0; element < reach.size(); ++element) {
    const long double size = magnitude(outcome.input, element);
    reach[element] = op == Op::sum ? size : std::abs(std::log2(size)) + 1;
  }
  for (std::size_t done = 0; done < reach.size(); done += INT_MAX) {
    require_success(
        PMPI_Allreduce(MPI_IN_PLACE, &reach[done],
                       static_cast<int>(std::min<std::size_t>(INT_MAX, reach.size() - done)),
                       MPI_LONG_DOUBLE, MPI_SUM, company.comm()),
        "MPI_Allreduce");
  }
  const long double tolerance =
      8 * static_cast<long double>(company.members().size()) * Limits::epsilon();
  for (std::size_t index = 0; index < outcome.ours.size() / sizeof(Real); ++index) {
    const std::size_t element = index / parts;
    const long double bound = reach[outcome.output_start / sizeof(Real) / parts + element];
    const bool stays_in_range =
        bound < (op == Op::sum ? Limits::max() / 2 : -Limits::min_exponent - Limits::digits);
    const long double error =
        std::abs(static_cast<long double>(real_at<Real>(outcome.ours, index)) -
                 real_at<Real>(outcome.hosts, index));
    const long double scale = op == Op::sum ? bound : magnitude(outcome.hosts, element);
    if (stays_in_range && !(error <= tolerance * scale)) {
      return element;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> first_difference(const Outcome& outcome, const Prepared& prepared,
                                            Company& company) {
  const std::optional<Operation>& operation = prepared.demand.operation;
  if (!operation || is_exact(*operation)) {
    const auto differing = std::ranges::mismatch(outcome.ours, outcome.hosts).in1;
    if (differing == outcome.ours.end()) {
      return std::nullopt;
    }
    return static_cast<std::size_t>(differing - outcome.ours.begin()) /
           prepared.call.reducer.element_bytes;
  }
  switch (const Element element = operation->element) {
    using enum Element;
    case float32:
    case complex_float32:
      return first_beyond_rounding<float>(outcome, operation->op, element == float32 ? 1 : 2,
                                          company);
    case float64:
    case complex_float64:
      return first_beyond_rounding<double>(outcome, operation->op, element == float64 ? 1 : 2,
                                           company);
    case long_double:
    case complex_long_double:
      return first_beyond_rounding<long double>(outcome, operation->op,
                                                element == long_double ? 1 : 2, company);
    default:
      return std::nullopt;
  }
}

/// Nothing bounds the rounding of a user's op, and a host may break ties of pairs that hold NaN or
/// signed zeros another way.
bool host_is_a_reference(const Prepared& prepared, int rank_count) {
  const Demand& demand = prepared.demand;
  const bool is_float_pair =
      demand.operation && demand.operation->element >= Element::pair_float32_int32;
  // Open MPI hangs where one rank has a count of zero and another an empty type.
  const bool is_empty = prepared.call.bytes == 0 && !lacks_common_size(demand.collective);
  return rank_count > 1 && !is_empty && prepared.call.reducer.user_op == nullptr &&
         !is_float_pair && demand.host_objection.empty();
}

}  // namespace

void run_and_verify(Communicator& view, const Prepared& prepared, PassOn pass_on) {
  if (!host_is_a_reference(prepared, view.size())) {
    return view.run(prepared);
  }
  const Call& call = prepared.call;
  const int output_blocks = receives_from_each(call.collective) ? view.size() : 1;
  const bool has_input_blocks = sends_to_each(call.collective);
  const Snapshot input{call.input, has_input_blocks ? view.size() : 1};
  // Running a v-form uses up its table of sizes.
  std::vector<std::size_t> sizes(static_cast<std::size_t>(output_blocks));
  std::ranges::generate(sizes, [&, block = 0]() mutable { return call.output.size(block++); });
  UserBuffer output = call.output;
  output.sizes = sizes.data();
  const Snapshot before{call.output, output_blocks};
  require_success(pass_on.call(pass_on.context), "own collective");
  const Snapshot hosts{call.output, output_blocks};
  before.restore();
  if (call.is_in_place) {
    input.restore();
  }
  view.run(prepared);
  const Snapshot ours{output, output_blocks};

  std::size_t output_start = 0;
  for (int block = 0; has_input_blocks && block < view.rank(); ++block) {
    output_start += call.input.size(block);
  }
  const Outcome outcome{input.bytes, output_start, ours.bytes, hosts.bytes};
  const DefaultFloatingPoint environment;
  if (const auto element = first_difference(outcome, prepared, view.company())) {
    const std::size_t bytes = call.reducer.element_bytes;
    const auto spelt = [&](const Bytes& result) {
      const auto* first = reinterpret_cast<const unsigned char*>(&result[*element * bytes]);
      return fmt::format("{:02x}", fmt::join(first, first + bytes, " "));
    };
    abort_job(fmt::format(
        "TUTTI_VERIFY: {} by {} differs from the host MPI's result on rank {}, at byte {}: [{}] "
        "against [{}]",
        function_name(call.collective), prepared.decision->label->algorithm,
        view.company().members()[static_cast<std::size_t>(view.rank())], *element * bytes,
        spelt(ours.bytes), spelt(hosts.bytes)));
  }
}

}  // namespace tutti::mpi
