#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>

#include "abi/abi.hpp"
#include "mpi/verify.hpp"
#include "runtime/floating_point.hpp"

namespace tutti::mpi {
namespace {

/// One of the program's buffers, packed.
class Snapshot {
 public:
  Snapshot(const UserBuffer& buffer, int block_count) : buffer_(buffer) {
    for (int block = 0; block < block_count; ++block) {
      starts_.push_back(std::ssize(bytes));
      bytes.resize(bytes.size() + buffer.size(block));
    }
    take();
  }

  void take() { copy(buffer_, packed()); }
  void restore() { copy(packed(), buffer_); }
  [[nodiscard]] std::size_t start_of(int block) const {
    return static_cast<std::size_t>(starts_[static_cast<std::size_t>(block)]);
  }
  /// To stand in for the program's.
  [[nodiscard]] UserBuffer packed() {
    return {.base = reinterpret_cast<std::intptr_t>(bytes.data()),
            .stride = static_cast<std::int64_t>(buffer_.block_bytes),
            .block_bytes = buffer_.block_bytes,
            .offsets = buffer_.offsets != nullptr ? starts_.data() : nullptr,
            .sizes = buffer_.sizes};
  }

  std::vector<std::byte> bytes;

 private:
  void copy(const UserBuffer& from, const UserBuffer& to) const {
    for (int block = 0; block < std::ssize(starts_); ++block) {
      buffer_.size(block) != 0 ? copy_block(from, block, to, block) : void();
    }
  }

  UserBuffer buffer_;
  std::vector<std::int64_t> starts_;
};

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
bool native_is_a_reference(const PlannedCall& planned, const Team& team) {
  const Demand& demand = planned.demand;
  const bool is_unbounded =
      demand.operation && (demand.operation->element >= Element::pair_float32_int32 ||
                           (!is_exact(*demand.operation) && !rounding_of(demand.operation)));
  // Open MPI hangs where one rank has a count of zero and another an empty type.
  return team.size() > 1 && !planned.call.is_empty() && planned.call.reducer.user_op == nullptr &&
         !is_unbounded && demand.native_objection.empty();
}

/// A grid's ranks all have twin neighbours if one has. Some MPIs swap their blocks, and then
/// truncate one.
bool may_swap_twins(const PlannedCall* planned, MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  return planned != nullptr && planned->vetoes_native &&
         PMPI_Topo_test(comm, &topology) == MPI_SUCCESS && topology == MPI_CART;
}

/// A call's buffers before it is run, and how its two results are compared.
struct Trial {
  Trial(const PlannedCall& planned, const Team& team)
      : planned(planned),
        team(team),
        inputs(snapshots_of(planned.call, team, true)),
        outputs(snapshots_of(planned.call, team, false)),
        rounding(rounding_of(planned.demand.operation)),
        bounds(rounding ? inputs[0].bytes.size() / planned.call.reducer.element_bytes : 0) {}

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
    const std::size_t element_bytes = planned.call.reducer.element_bytes;
    if (!rounding) {
      const auto differing = std::ranges::mismatch(ours.bytes, natives.bytes).in1;
      const auto place = static_cast<std::size_t>(differing - ours.bytes.begin());
      return place != ours.bytes.size() ? std::optional{place / element_bytes} : std::nullopt;
    }
    const std::size_t first =
        inputs[0].start_of(sends_to_each(planned.call.collective) ? team.rank() : 0) /
        element_bytes;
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
    const std::span<const Edge> edges = planned.call.edges;
    for (std::size_t index = 0; index < ours.size(); ++index) {
      // MPIs differ in how they match several blocks from one rank, and some are wrong.
      const bool has_twin = std::ranges::any_of(
          edges, [&](const Edge& any) { return any.rank == edges[index].rank && any.key != 0; });
      const auto element = first_difference(ours[index], natives[index]);
      if (has_twin || !element) {
        continue;
      }
      const std::size_t bytes = planned.call.reducer.element_bytes;
      const auto spelt = [&](const Snapshot& result) {
        const auto* first = reinterpret_cast<const unsigned char*>(&result.bytes[*element * bytes]);
        return fmt::format("{:02x}", fmt::join(first, first + bytes, " "));
      };
      abort_job(fmt::format(
          "TUTTI_VERIFY: {} by {} differs from the host MPI's result on rank {}, at byte {}{}: "
          "[{}] against [{}]",
          function, planned.decision->label->algorithm, team.context().own_rank(), *element * bytes,
          edges.empty()
              ? ""
              : fmt::format(" of the block from rank {}", team.reach().job_rank(edges[index].rank)),
          spelt(ours[index]), spelt(natives[index])));
    }
  }

  const PlannedCall& planned;
  const Team& team;
  std::vector<Snapshot> inputs;
  std::vector<Snapshot> outputs;
  std::optional<Rounding> rounding;
  std::vector<long double> bounds;
};

}  // namespace

Outcome run_and_verify(Communicator& view, const PlannedCall& planned, PassOn pass_on) {
  const Team& team = view.team();
  if (planned.decision->is_native() || !native_is_a_reference(planned, team) ||
      may_swap_twins(&planned, view.bootstrap().comm())) {
    return view.run(planned);
  }
  Trial trial{planned, team};
  require_success(pass_on.call(pass_on.context), "own collective");
  const std::vector<Snapshot> natives = snapshots_of(planned.call, team, false);
  std::ranges::for_each(trial.outputs, &Snapshot::restore);
  if (planned.call.is_in_place) {
    std::ranges::for_each(trial.inputs, &Snapshot::restore);
  }
  const Outcome outcome = view.run(planned);
  trial.find_own_bounds();
  for (std::size_t done = 0; done < trial.bounds.size(); done += INT_MAX) {
    const auto count = static_cast<int>(std::min<std::size_t>(INT_MAX, trial.bounds.size() - done));
    require_success(PMPI_Allreduce(MPI_IN_PLACE, &trial.bounds[done], count, MPI_LONG_DOUBLE,
                                   MPI_SUM, view.bootstrap().comm()),
                    "MPI_Allreduce");
  }
  trial.judge(function_name(planned.call.collective), snapshots_of(planned.call, team, false),
              natives);
  return outcome;
}

struct FlightCheck::Copies {
  Copies(const PlannedCall& planned, const Team& team)
      : trial(planned, team), copy(planned), edges(copy.call.edges.begin(), copy.call.edges.end()) {
    for (std::size_t index = 0; index < trial.inputs.size(); ++index) {
      (edges.empty() ? copy.call.input : edges[index].out) = trial.inputs[index].packed();
      (edges.empty() ? copy.call.output : edges[index].in) = trial.outputs[index].packed();
    }
    copy.call.edges = edges;
    copy.call.is_in_place = copy.is_overlaid = false;
    copy.plan = copy.plan ? team.planner()->plan(copy, team.rank()) : nullptr;
  }

  Trial trial;
  PlannedCall copy;
  std::vector<Edge> edges;
  // Tutti sums the bounds itself, since ranks may start persistent calls in any order.
  PlannedCall sum;
  Channel stream;
  std::optional<Request> summing;
};

FlightCheck::FlightCheck(const Communicator& view, Collective collective, CallForm form,
                         const PlannedCall* planned)
    : arguments_(view, collective, form, planned),
      form_(form),
      may_call_native_(!abi::crashes_in_flight(collective, view.bootstrap().comm()) &&
                       !may_swap_twins(planned, view.bootstrap().comm())) {}

FlightCheck::~FlightCheck() = default;

const PlannedCall& FlightCheck::serve(Team& team, const PlannedCall& planned, PassOn pass_on,
                                      MPI_Request* request) {
  if (!may_call_native_ || !native_is_a_reference(planned, team)) {
    return planned;
  }
  copies_ = std::make_unique<Copies>(planned, team);
  if (Trial& trial = copies_->trial; trial.rounding) {
    copies_->sum = team.own_allreduce(std::as_writable_bytes(std::span{trial.bounds}),
                                      {Op::sum, Element::long_double}, sizeof(long double));
    copies_->stream = team.next_stream(copies_->sum);
  }
  require_success(pass_on.call(pass_on.context), "own collective");
  native_ = *request;
  return copies_->copy;
}

[[gnu::noinline]] void FlightCheck::start(bool is_wire_native) {
  is_over_ = false;
  if (form_ == CallForm::persistent && copies_) {
    std::ranges::for_each(copies_->trial.inputs, &Snapshot::take);
    std::ranges::for_each(copies_->trial.outputs, &Snapshot::take);
  }
  error_ = form_ == CallForm::persistent && native_ != MPI_REQUEST_NULL ? PMPI_Start(&native_)
                                                                        : MPI_SUCCESS;
  if (copies_ && copies_->trial.rounding) {
    const Team& team = copies_->trial.team;
    copies_->trial.find_own_bounds();
    copies_->stream.advance(0);
    team.context().engine().start(copies_->summing.emplace(team, copies_->sum, copies_->stream),
                                  is_wire_native);
  }
}

bool FlightCheck::is_over(bool has_landed) {
  if (is_over_ || !arguments_.has_passed() || !has_landed ||
      (copies_ && copies_->summing && !Engine::has_landed(*copies_->summing))) {
    return is_over_;
  }
  is_over_ = has_native_ended();
  if (is_over_ && error_ == MPI_SUCCESS && copies_) {
    Trial& trial = copies_->trial;
    trial.judge(arguments_.function(), trial.outputs,
                snapshots_of(trial.planned.call, trial.team, false));
    std::ranges::for_each(trial.outputs, &Snapshot::restore);
  }
  return is_over_;
}

}  // namespace tutti::mpi
