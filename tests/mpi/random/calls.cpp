#include "calls.hpp"

#include <cstdlib>
#include <utility>

#include "algorithms/catalogue.hpp"

namespace suite {
namespace {

const Item& any_item(Dice& dice) {
  static const std::array common = {&int_sum(),
                                    &composed_maps(),
                                    &sparse_sum(false),
                                    &sparse_sum(true),
                                    &predefined_item("MPI_SUM of MPI_INT64_T"),
                                    &predefined_item("MPI_MIN of MPI_DOUBLE"),
                                    &predefined_item("MPI_SUM of MPI_C_LONG_DOUBLE_COMPLEX")};
  return dice.one_in(2) ? *common[dice.below(common.size())]
                        : predefined_items()[dice.below(predefined_items().size())];
}

/// Only Open MPI lets Tutti run a program's op while its rank is in another function.
bool goes_to_native_mpi([[maybe_unused]] const Call& call) {
#ifdef OPEN_MPI
  return false;
#else
  return call.form != CallForm::blocking && reduces(call.collective) &&
         !call.item->name.starts_with("MPI_");
#endif
}

}  // namespace

bool has_topology(MPI_Comm comm) {
  int kind = MPI_UNDEFINED;
  MPI_Topo_test(comm, &kind);
  return kind != MPI_UNDEFINED;
}

Call any_call(Dice dice, MPI_Comm comm, std::size_t count_bits) {
  Call call{
      .collective = tutti::collective_at(dice.below(dice.one_in(3) ? 3 : tutti::names_per_form)),
      .count = dice.of_up_to_bits(count_bits),
      .seed = dice.bits() >> 24,
      .comm = comm,
      .item = &any_item(dice),
      .in_place = dice.one_in(3),
      .mixes_forms = dice.one_in(3),
      .idle_rank = dice.int_below(16),
      .form = dice.one_in(2)   ? CallForm::blocking
              : dice.one_in(3) ? CallForm::persistent
                               : CallForm::nonblocking};
  if (has_edges(call.collective) && !has_topology(comm)) {
    call.collective = Collective::alltoallw;
  }
  // MPICH gets some reductions wrong if data lies before the buffer's pointer.
  if (goes_to_native_mpi(call) && call.item->origin != 0) {
    call.form = CallForm::blocking;
  }
  return call;
}

std::string any_choice(Dice dice, Collective collective) {
  const std::vector<const tutti::Algorithm*> entries = tutti::algorithms_for(collective);
  const tutti::Algorithm& entry = *entries[dice.below(entries.size())];
  std::vector<tutti::Parameter> ranges(entry.parameters.begin(), entry.parameters.end());
  ranges.push_back({tutti::Key::copies, 1, 2});
  ranges.push_back({tutti::Key::window, 1, tutti::largest_window});
  tutti::Parameters values;
  for (const tutti::Parameter& range : ranges) {
    const auto span =
        std::min<std::size_t>(8, static_cast<std::size_t>(range.most - range.least + 1));
    if (dice.one_in(2)) {
      const std::size_t step = dice.below(range.names.empty() ? span : range.names.size());
      values.set(range.key, range.least + static_cast<std::int64_t>(step));
    }
  }
  if (dice.one_in(2)) {
    values.set(tutti::Key::segment, 100 + dice.int_below(64 << dice.below(14)));
  }
  const std::string parameters = format_parameters(values, entry.parameters);
  return dice.one_in(8) ? ""
                        : fmt::format("{}={}{}{}", name_of(collective), entry.name,
                                      parameters.empty() ? "" : ":", parameters);
}

CollectiveOperation::CollectiveOperation(const Call& call)
    : pending_(call), may_be_passed_(goes_to_native_mpi(call)) {
  kind = Kind::collective;
  is_persistent = call.form == CallForm::persistent;
  take_request();
}

void CollectiveOperation::repeat() {
  pending_.repeat();
  take_request();
}

void CollectiveOperation::check(const MPI_Status* /*status*/) {
  pending_.request = request;
  pending_.check();
  pending_.request = MPI_REQUEST_NULL;
}

void CollectiveOperation::take_request() {
  request = std::exchange(pending_.request, MPI_REQUEST_NULL);
  is_served = was_served();
  allow_passed(may_be_passed_ ? 1 : 0);
}

}  // namespace suite
