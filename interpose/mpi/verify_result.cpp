#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>

#include "abi/abi.hpp"
#include "mpi/verify.hpp"
#include "runtime/floating_point.hpp"
#include "runtime/team/own_allreduce.hpp"

namespace tutti::mpi {
namespace {

/// One for each edge, or else just one.
std::vector<Snapshot> snapshots_of(const Call& call, const Team& team, bool is_input) {
  std::vector<Snapshot> all;
  for (const Edge& edge : call.edges) {
    all.emplace_back(is_input ? edge.out : edge.in, 1);
  }
  if (!has_edges(call.collective)) {
    const bool has_blocks = (is_input ? sends_to_each : receives_from_each)(call.collective);
    all.emplace_back(is_input ? call.input : call.output, has_blocks ? team.size() : 1);
  }
  return all;
}

/// How far the order of its operations can move a sum or product of floats.
struct Rounding {
  template <typename Real>
  static Rounding of(Op op, bool is_complex) {
    using Limits = std::numeric_limits<Real>;
    return {[](const Snapshot& numbers, std::size_t index) -> long double {
              Real value;
              std::memcpy(&value, &numbers.bytes[index * sizeof value], sizeof value);
              return value;
            },
            is_complex ? 2U : 1U, op == Op::sum, Limits::epsilon(),
            op == Op::sum ? Limits::max() / 2 : -Limits::min_exponent - Limits::digits};
  }

  [[nodiscard]] long double magnitude(const Snapshot& numbers, std::size_t element) const {
    return std::abs(part_at(numbers, element * parts)) +
           (parts == 2 ? std::abs(part_at(numbers, element * parts + 1)) : 0);
  }

  long double (*part_at)(const Snapshot& numbers, std::size_t index);
  std::size_t parts;
  bool is_sum;
  long double epsilon;
  long double largest_bound;  ///< Past it, a partial result may have left the type's range.
};

std::optional<Rounding> rounding_of(const std::optional<Operation>& operation) {
  if (!operation || is_exact(*operation)) {
    return std::nullopt;
  }
  switch (const Element element = operation->element) {
    using enum Element;
    case float32:
    case complex_float32:
      return Rounding::of<float>(operation->op, element != float32);
    case float64:
    case complex_float64:
      return Rounding::of<double>(operation->op, element != float64);
    case long_double:
    case complex_long_double:
      return Rounding::of<long double>(operation->op, element != long_double);
    default:
      return std::nullopt;
  }
}

/// Nothing bounds the rounding of a user's op or of 16-bit floats, and an MPI may break ties of
/// pairs that hold NaN or signed zeros another way.
bool native_is_a_reference(const BoundCall& bound, Communicator& communicator) {
  const Demand& demand = bound.prepared->demand;
  const Team& team = communicator.team();
  const bool is_unbounded =
      demand.operation && (demand.operation->element >= Element::pair_float32_int32 ||
                           (!is_exact(*demand.operation) && !rounding_of(demand.operation)));
  // A grid's ranks all have twin neighbours if one has. Some MPIs swap their blocks, and then
  // truncate one.
  int topology = MPI_UNDEFINED;
  const bool may_swap_twins = is_neighbourhood(demand.collective) && team.has_twin_neighbours() &&
                              PMPI_Topo_test(communicator.comm(), &topology) == MPI_SUCCESS &&
                              topology == MPI_CART;
  // Open MPI hangs where one rank has a count of zero and another an empty type.
  return team.size() > 1 && !bound.call.is_empty() && !is_unbounded && !may_swap_twins &&
         demand.native_fault.empty();
}

/// A call's buffers before it is run, and how its two results are compared.
struct Comparison {
  Comparison(const BoundCall& bound, const Team& team)
      : call(bound.call),
        algorithm(bound.decision().label->algorithm),
        team(team),
        inputs(snapshots_of(call, team, true)),
        outputs(snapshots_of(call, team, false)),
        rounding(rounding_of(bound.prepared->demand.operation)),
        bounds(rounding ? inputs[0].bytes.size() / call.reducer.element_bytes : 0) {}

  /// No partial sum exceeds the summed magnitudes, and no partial product's exponent the summed
  /// ones. The caller sums them over the ranks.
  void find_own_bounds() {
    const DefaultFloatingPoint environment;
    for (std::size_t element = 0; rounding && element < bounds.size(); ++element) {
      const long double size = rounding->magnitude(inputs[0], element);
      bounds[element] = rounding->is_sum ? size : std::abs(std::log2(size)) + 1;
    }
  }

  /// The first element in which they differ by more than rounding can explain.
  [[nodiscard]] std::optional<std::size_t> first_difference(const Snapshot& ours,
                                                            const Snapshot& natives) const {
    const std::size_t element_bytes = call.reducer.element_bytes;
    if (!rounding) {
      const auto differing = std::ranges::mismatch(ours.bytes, natives.bytes).in1;
      const auto place = static_cast<std::size_t>(differing - ours.bytes.begin());
      return place != ours.bytes.size() ? std::optional{place / element_bytes} : std::nullopt;
    }
    const std::size_t first =
        inputs[0].start_of(sends_to_each(call.collective) ? team.rank() : 0) / element_bytes;
    const long double tolerance = 8 * static_cast<long double>(team.size()) * rounding->epsilon;
    for (std::size_t index = 0; index < ours.bytes.size() / element_bytes * rounding->parts;
         ++index) {
      const std::size_t element = index / rounding->parts;
      const long double bound = bounds[first + element];
      const long double error =
          std::abs(rounding->part_at(ours, index) - rounding->part_at(natives, index));
      const long double scale = rounding->is_sum ? bound : rounding->magnitude(natives, element);
      if (bound < rounding->largest_bound && !(error <= tolerance * scale)) {
        return element;
      }
    }
    return std::nullopt;
  }

  void judge(std::string_view function, const std::vector<Snapshot>& ours,
             const std::vector<Snapshot>& natives) const {
    const DefaultFloatingPoint environment;
    const std::span<const Edge> edges = call.edges;
    for (std::size_t index = 0; index < ours.size(); ++index) {
      // MPIs differ in how they match several blocks from one rank, and some are wrong.
      const bool has_twin = std::ranges::any_of(
          edges, [&](const Edge& any) { return any.rank == edges[index].rank && any.key != 0; });
      const auto element = first_difference(ours[index], natives[index]);
      if (has_twin || !element) {
        continue;
      }
      const std::size_t bytes = call.reducer.element_bytes;
      const auto spelt = [&](const Snapshot& result) {
        const auto* first = reinterpret_cast<const unsigned char*>(&result.bytes[*element * bytes]);
        return fmt::format("{:02x}", fmt::join(first, first + bytes, " "));
      };
      abort_job(fmt::format(
          "TUTTI_VERIFY: {} by {} differs from the host MPI's result on rank {}, at byte {}{}: "
          "[{}] against [{}]",
          function, algorithm, team.context().own_rank(), *element * bytes,
          edges.empty()
              ? ""
              : fmt::format(" of the block from rank {}", team.reach().job_rank(edges[index].rank)),
          spelt(ours[index]), spelt(natives[index])));
    }
  }

  Call call;  ///< On the program's buffers.
  const char* algorithm;
  const Team& team;
  std::vector<Snapshot> inputs;
  std::vector<Snapshot> outputs;
  std::optional<Rounding> rounding;
  std::vector<long double> bounds;
};

}  // namespace

Team::Result run_and_verify(Communicator& communicator, const BoundCall& bound,
                            NativeCall call_native) {
  Team& team = communicator.team();
  if (bound.decision().is_native() || !native_is_a_reference(bound, communicator)) {
    return team.run(bound, call_native);
  }
  Comparison comparison{bound, team};
  require_success(call_native(), "own collective");
  const std::vector<Snapshot> natives = snapshots_of(bound.call, team, false);
  std::ranges::for_each(comparison.outputs, &Snapshot::restore);
  if (bound.call.is_in_place) {
    std::ranges::for_each(comparison.inputs, &Snapshot::restore);
  }
  const Team::Result result = team.run(bound, call_native);
  comparison.find_own_bounds();
  std::vector<long double>& bounds = comparison.bounds;
  for (std::size_t done = 0; done < bounds.size(); done += INT_MAX) {
    const auto count = static_cast<int>(std::min<std::size_t>(INT_MAX, bounds.size() - done));
    require_success(PMPI_Allreduce(MPI_IN_PLACE, &bounds[done], count, MPI_LONG_DOUBLE, MPI_SUM,
                                   communicator.comm()),
                    "MPI_Allreduce");
  }
  comparison.judge(function_name(bound.call.collective), snapshots_of(bound.call, team, false),
                   natives);
  return result;
}

struct FlightCheck::Copies {
  Copies(const BoundCall& bound, const Team& team)
      : comparison(bound, team), edges(bound.call.edges.begin(), bound.call.edges.end()) {}

  Comparison comparison;
  std::vector<Edge> edges;
  /// Tutti sums the bounds itself, since ranks may start persistent calls in any order.
  std::optional<OwnAllreduce> sum_of_bounds;
};

FlightCheck::FlightCheck(Communicator& communicator, Collective collective, CallForm form,
                         const BoundCall* bound)
    : communicator_(communicator), arguments_(communicator, collective, form, bound), form_(form) {}

FlightCheck::~FlightCheck() = default;

[[gnu::noinline]] bool FlightCheck::move_to_copies(BoundCall& bound) {
  Call& call = bound.call;
  if (abi::crashes_in_flight(call.collective, communicator_.comm()) ||
      !native_is_a_reference(bound, communicator_)) {
    return false;
  }
  const Team& team = communicator_.team();
  copies_ = std::make_unique<Copies>(bound, team);
  Comparison& comparison = copies_->comparison;
  std::vector<Edge>& edges = copies_->edges;
  // A plan for overlaid buffers takes them to be one.
  std::vector<Snapshot>& inputs =
      bound.prepared->is_overlaid ? comparison.outputs : comparison.inputs;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    (edges.empty() ? call.input : edges[index].out) = inputs[index].packed();
    (edges.empty() ? call.output : edges[index].in) = comparison.outputs[index].packed();
  }
  call.edges = edges;
  if (!comparison.bounds.empty()) {
    copies_->sum_of_bounds.emplace(std::span{comparison.bounds},
                                   Operation{Op::sum, Element::long_double}, CallForm::persistent,
                                   team.branch(Team::Branch::check), team.planner());
  }
  return true;
}

[[gnu::noinline]] void FlightCheck::start() {
  if (!copies_) {
    return;
  }
  Comparison& comparison = copies_->comparison;
  if (form_ == CallForm::persistent) {
    std::ranges::for_each(comparison.inputs, &Snapshot::take);
    std::ranges::for_each(comparison.outputs, &Snapshot::take);
  }
  if (copies_->sum_of_bounds) {
    comparison.find_own_bounds();
    copies_->sum_of_bounds->start(comparison.team.context().engine());
  }
}

bool FlightCheck::is_ready() {
  return arguments_.has_passed() &&
         (!copies_ || !copies_->sum_of_bounds || copies_->sum_of_bounds->is_over());
}

void FlightCheck::judge() {
  if (copies_) {
    Comparison& comparison = copies_->comparison;
    comparison.judge(arguments_.function(), comparison.outputs,
                     snapshots_of(comparison.call, comparison.team, false));
    std::ranges::for_each(comparison.outputs, &Snapshot::restore);
  }
}

}  // namespace tutti::mpi
