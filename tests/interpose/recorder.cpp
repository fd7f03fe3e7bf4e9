// A back end that only records what it hears of new communicators. It counts them as served calls,
// names each "seen", and gives the name of the last parent as the last algorithm.
#include <array>

#include "entry/construct.hpp"
#include "mpi/session.hpp"

namespace tutti::mpi {
namespace {

using Name = std::array<char, MPI_MAX_OBJECT_NAME>;

std::uint64_t made_count = 0;
Name parent_name;

}  // namespace

void communicator_made(MPI_Comm parent, MPI_Comm made) noexcept {
  ++made_count;
  parent_name = {"none"};
  if (int length = 0; parent != MPI_COMM_NULL) {
    PMPI_Comm_get_name(parent, parent_name.data(), &length);
  }
  if (made != MPI_COMM_NULL) {
    PMPI_Comm_set_name(made, "seen");
  }
}

extern "C" [[gnu::visibility("default")]] const struct tutti_back_end tutti_back_end = {
    .version = TUTTI_VERSION_TEXT,
    .bind = [](const tutti_entry*, tutti_finder) -> tutti_function { return nullptr; },
    .bind_completion = [](tutti_completion, bool, tutti_function next) { return next; },
    .does_fortran_call_pmpi = [] { return false; },
    .construct = construct,
    .note_loading = [](double) {},
    .enter_init = [] {},
    .leave_init = [](tutti_rival) -> tutti_watcher { return nullptr; },
    .calls_served = [] { return made_count; },
    .last_algorithm = []() -> const char* { return parent_name.data(); },
};

}  // namespace tutti::mpi
