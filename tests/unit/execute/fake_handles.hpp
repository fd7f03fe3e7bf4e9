// The few datatypes and ops of the tests. Each element is one 32-bit word.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "runtime/native_mpi.hpp"

namespace tutti::test {

using Word = std::uint32_t;

inline constexpr Handle word_type = 1;
inline constexpr Handle float_type = 2;
/// Derived: the same as a word.
inline constexpr Handle alias_type = 3;
/// Derived: a word, and then a gap as long.
inline constexpr Handle padded_type = 4;

inline constexpr Handle sum_op = 1;
inline constexpr Handle max_op = 2;
// A program's own.
inline constexpr Handle commutative_op = 3;
inline constexpr Handle ordered_op = 4;

/// What an op makes of two integers.
Word combine(Handle op, Word left, Word right);

class FakeHandles final : public Handles {
 public:
  FakeHandles();

  /// A derived type of integers. As in MPI, it may get the handle of one that has been freed.
  Handle copy_type(Handle type);
  void free_type(Handle type);

  const Datatype* find_type(Handle type) override;
  std::uint64_t type_generation() override { return generation_; }
  Handle type_at(const void* types, int index, bool /*is_fortran*/) override {
    return static_cast<const Handle*>(types)[index];
  }
  std::optional<Reduction> find_reduction(Handle op, Handle type, const TypeMap& map) override;
  bool is_commutative(Handle op) override { return op != ordered_op; }
  std::string_view known_fault(const Call& /*call*/, Handle /*type*/) override { return {}; }
  bool fails_on_mixed_types(Collective /*collective*/) override { return false; }

 private:
  std::mutex mutex_;
  std::deque<std::optional<Datatype>> types_;  ///< By handle.
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace tutti::test
