#include "mpi/staging.hpp"

#include <climits>

#include "mpi/native.hpp"
#include "mpi/type_description.hpp"

namespace tutti::mpi {
namespace {

/// Staging so many bytes costs about as much as looking into the simplest type, and into one more
/// number of its description.
constexpr std::int64_t bytes_worth_a_type = 16 << 10;
constexpr std::int64_t bytes_worth_a_number = 256;

/// A type that lasts is better looked into, as Tutti then packs it piece by piece while it sends.
/// Only a look could tell it from the next owner of its handle, so every so many calls get one.
bool is_due_for_a_look(MPI_Datatype type) {
  static std::array<std::atomic<std::uint8_t>, 61> uses{};
  std::atomic<std::uint8_t>& count = uses[to_handle(type) % uses.size()];
  const auto next = static_cast<std::uint8_t>(count.load(std::memory_order_relaxed) + 1);
  count.store(next, std::memory_order_relaxed);
  return next == 0;
}

}  // namespace

Staging::Staging(Arguments& arguments, const Team& team) {
  const Collective collective = arguments.collective;
  const bool is_root = !is_rooted(collective) || team.rank() == arguments.root;
  // The native MPI may have an error for one buffer on both sides.
  if (collective != Collective::bcast && arguments.send.buffer == arguments.receive.buffer) {
    return;
  }
  if (is_root || !only_root_sends(collective)) {
    input_ = stage(arguments.send, sends_to_each(collective) ? team.size() : 1, true);
  }
  if (collective == Collective::bcast ? !is_root : is_root || !only_root_receives(collective)) {
    // In a rooted call, room that the sender does not fill must stay as it is.
    output_ = stage(arguments.receive, receives_from_each(collective) ? team.size() : 1,
                    is_rooted(collective) || arguments.send.is_in_place);
  }
  if (collective == Collective::bcast) {
    (is_root ? arguments.receive : arguments.send) = is_root ? arguments.send : arguments.receive;
  }
}

Staging::Copy Staging::stage(Data& data, int blocks, bool is_read) {
  const auto type = from_handle<MPI_Datatype>(data.type);
  if (data.is_in_place || data.buffer == nullptr || data.count <= 0 ||
      data.count > INT_MAX / blocks || !is_new_and_valid(type) || is_due_for_a_look(type)) {
    return {};
  }
  const std::int64_t count = data.count * blocks;
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  if (size <= 0 || size > INT_MAX / count) {
    return {};
  }
  const std::int64_t bytes = count * size;
  if (bytes > bytes_worth_a_type && bytes > bytes_worth_a_number * length_of_description(type)) {
    return {};
  }
  Copy copy{std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(bytes)),
            static_cast<int>(bytes), const_cast<void*>(data.buffer), static_cast<int>(count), type};
  if (int position = 0; is_read && PMPI_Pack(copy.buffer, copy.count, type, copy.packed.get(),
                                             copy.bytes, &position, quiet_self()) != MPI_SUCCESS) {
    return {};
  }
  data = {.buffer = copy.packed.get(), .count = data.count * size, .type = to_handle(MPI_BYTE)};
  return copy;
}

void Staging::deliver() const {
  if (int position = 0; output_.packed) {
    require_success(PMPI_Unpack(output_.packed.get(), output_.bytes, &position, output_.buffer,
                                output_.count, output_.type, quiet_self()),
                    "MPI_Unpack");
  }
}

}  // namespace tutti::mpi
