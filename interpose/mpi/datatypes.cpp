#include "datatypes.hpp"

#include <array>
#include <atomic>
#include <climits>
#include <mutex>
#include <unordered_map>

#include "constructors.hpp"

namespace tutti::mpi {
namespace {

/// Every type seen so far that is still alive. No MPI call is made under its lock, because the
/// host may hold a lock of its own while it runs `forget`.
struct KnownTypes {
  std::mutex mutex;
  std::unordered_map<MPI_Datatype, Datatype> types;
};

/// Never destroyed: a program may free its types in an exit handler.
KnownTypes& known_types() {
  static auto* const instance = new KnownTypes;
  return *instance;
}

/// Predefined types are never freed, so a table that only grows finds them without a lock.
class PredefinedTypes {
 public:
  using Entry = std::pair<const MPI_Datatype, Datatype>;

  [[nodiscard]] const Datatype* find(MPI_Datatype type) const {
    for (std::size_t probe = 0; probe < longest_search; ++probe) {
      // Pairs with the exchange in `add`.
      const Entry* entry = slots_[slot_of(type, probe)].load(std::memory_order_acquire);
      if (entry == nullptr || entry->first == type) {
        return entry == nullptr ? nullptr : &entry->second;
      }
    }
    return nullptr;
  }

  /// An entry that finds no room is still found among the known types.
  void add(const Entry& entry) {
    for (std::size_t probe = 0; probe < longest_search; ++probe) {
      const Entry* vacant = nullptr;
      if (slots_[slot_of(entry.first, probe)].compare_exchange_strong(vacant, &entry)) {
        return;
      }
    }
  }

 private:
  static constexpr std::size_t longest_search = 8;

  static std::uint8_t slot_of(MPI_Datatype type, std::size_t probe) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return static_cast<std::uint8_t>((std::hash<MPI_Datatype>{}(type)*golden_ratio >> 56) + probe);
  }

  std::array<std::atomic<const Entry*>, 256> slots_{};
};

constinit PredefinedTypes predefined_types;
constinit std::atomic<std::uint64_t> generation{0};
constinit std::atomic<bool> is_started{false};
MPI_Comm quiet_comm;
int keyval = MPI_KEYVAL_INVALID;

int copy_nothing(MPI_Datatype, int, void*, void*, void*, int* is_copied) {
  *is_copied = 0;
  return MPI_SUCCESS;
}

int forget(MPI_Datatype type, int, void*, void*) {
  const std::lock_guard lock{known_types().mutex};
  known_types().types.erase(type);
  ++generation;
  return MPI_SUCCESS;
}

bool is_committed(MPI_Datatype type) {
  // A host that was told not to check arguments would crash on these two.
  if (type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) {
    return false;
  }
  // The cheapest call that looks.
  const char nothing = 0;
  return PMPI_Send(&nothing, 1, type, MPI_PROC_NULL, 0, quiet_comm) == MPI_SUCCESS;
}

std::pair<std::int64_t, std::int64_t> size_and_extent(MPI_Datatype type) {
  MPI_Count size = 0;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  PMPI_Type_size_x(type, &size);
  PMPI_Type_get_extent(type, &lower_bound, &extent);
  return {size, extent};
}

const Datatype* recall(MPI_Datatype type) {
  const std::lock_guard lock{known_types().mutex};
  const auto entry = known_types().types.find(type);
  return entry == known_types().types.end() ? nullptr : &entry->second;
}

const Datatype* remember(MPI_Datatype type, const Datatype& described) {
  std::unique_lock lock{known_types().mutex};
  const auto [place, is_new] = known_types().types.try_emplace(type, described);
  const PredefinedTypes::Entry& entry = *place;
  lock.unlock();
  if (is_new && entry.second.is_predefined) {
    predefined_types.add(entry);
  } else if (is_new) {
    PMPI_Type_set_attr(type, keyval, nullptr);
  }
  return &entry.second;
}

}  // namespace

void start_datatypes() {
  PMPI_Comm_dup(MPI_COMM_SELF, &quiet_comm);
  PMPI_Comm_set_errhandler(quiet_comm, MPI_ERRORS_RETURN);
  PMPI_Type_create_keyval(copy_nothing, forget, &keyval, nullptr);
  is_started = true;
  // The commonest are known from the start, so that they never go to a `NativePacker`.
  for (MPI_Datatype type : {MPI_BYTE, MPI_CHAR, MPI_INT, MPI_LONG, MPI_FLOAT, MPI_DOUBLE}) {
    find_datatype(type);
  }
}

void stop_datatypes() {
  if (is_started.exchange(false)) {
    PMPI_Type_free_keyval(&keyval);
    PMPI_Comm_free(&quiet_comm);
  }
}

MPI_Comm quiet_self() { return quiet_comm; }

const Datatype* find_datatype(MPI_Datatype type) {
  if (const Datatype* found = predefined_types.find(type)) {
    return found;
  }
  if (const Datatype* found = recall(type)) {
    return found;
  }
  return is_started && is_committed(type) ? remember(type, describe(type)) : nullptr;
}

void unwrap_dense_vector(std::int64_t& count, MPI_Datatype& type) {
  if (predefined_types.find(type) != nullptr || count > INT_MAX || !is_committed(type)) {
    return;
  }
  if (const std::optional<VectorArguments> vector = arguments_of_vector(type);
      vector && (vector->count == 1 || vector->stride == vector->block_length) &&
      vector->count * vector->block_length <= INT_MAX && count > 0) {
    count *= vector->count * vector->block_length;
    type = vector->element;
  }
}

bool NativePacker::take(MPI_Datatype type, std::int64_t count) {
  constexpr std::int64_t most_bytes = 16 << 10;
  drop();
  if (predefined_types.find(type) != nullptr || recall(type) != nullptr || !is_committed(type)) {
    return false;
  }
  const auto [size, extent] = look_at(type);
  if (size <= 0 || count > most_bytes / size) {
    return false;
  }
  type_ = type;
  size_ = size;
  extent_ = extent;
  return true;
}

std::pair<std::int64_t, std::int64_t> NativePacker::look_at(MPI_Datatype type) {
  runs_ = {};
  const std::optional<VectorArguments> vector = arguments_of_vector(type);
  const Datatype* element = vector ? find_datatype(vector->element) : nullptr;
  if (element == nullptr || !element->map.is_dense(2) || vector->stride < 0 || vector->count == 0) {
    return size_and_extent(type);
  }
  const std::int64_t unit = element->map.size();
  runs_ = {.count = vector->count,
           .stride = vector->stride * unit,
           .bytes = vector->block_length * unit};
  return {runs_.count * runs_.bytes, (runs_.count - 1) * runs_.stride + runs_.bytes};
}

bool NativePacker::is_unchanged() {
  return !is_in_use() || (is_committed(type_) && look_at(type_) == std::pair{size_, extent_});
}

void NativePacker::pack(const void* base, std::int64_t offset, std::int64_t bytes,
                        std::byte* packed) const {
  if (has_runs_for(offset + bytes)) {
    return pack_piece(runs_, base, offset, bytes, packed);
  }
  if (int position = 0; offset != 0 || bytes % size_ != 0 ||
                        PMPI_Pack(base, static_cast<int>(bytes / size_), type_, packed,
                                  static_cast<int>(bytes), &position, quiet_comm) != MPI_SUCCESS) {
    find_datatype(type_)->map.pack(base, offset, bytes, packed);
  }
}

void NativePacker::unpack(void* base, std::int64_t offset, std::int64_t bytes,
                          const std::byte* packed) const {
  if (has_runs_for(offset + bytes)) {
    return unpack_piece(runs_, base, offset, bytes, packed);
  }
  if (int position = 0;
      offset != 0 || bytes % size_ != 0 ||
      PMPI_Unpack(packed, static_cast<int>(bytes), &position, base, static_cast<int>(bytes / size_),
                  type_, quiet_comm) != MPI_SUCCESS) {
    find_datatype(type_)->map.unpack(base, offset, bytes, packed);
  }
}

std::uint64_t datatype_generation() { return generation.load(std::memory_order_acquire); }

}  // namespace tutti::mpi
