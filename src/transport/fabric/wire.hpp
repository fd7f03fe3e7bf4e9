#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tutti::fabric {

/// Stands for an open operation. The provider owns its bytes until the operation completes.
struct Context {
  std::array<void*, 8> reserved;
};

/// What the protocol needs of an endpoint: tagged messages that carry 32 bits beside their bytes.
/// Messages between two endpoints match in order but complete in any order, and one that finds no
/// receive may hold up all behind it. Calls come from one thread at a time; a failure throws.
class Wire {
 public:
  using Address = std::uint64_t;

  static constexpr int tag_bits = 48;
  /// Every wire takes this many open receives, and has room for this many completions.
  static constexpr std::size_t least_receives = 128;
  static constexpr std::size_t most_operations = 8192;

  struct Completion {
    Context* context = nullptr;
    std::uint64_t tag = 0;
    std::uint32_t header = 0;
    std::size_t bytes = 0;
    const char* error = nullptr;  ///< Valid until the next poll.
  };

  virtual ~Wire() = default;

  [[nodiscard]] virtual std::size_t most_receives() const = 0;
  /// These return false to be called again after a poll.
  [[nodiscard]] virtual bool send(Address to, std::span<const std::byte> data, std::uint64_t tag,
                                  std::uint32_t header, Context& context) = 0;
  [[nodiscard]] virtual bool receive(std::span<std::byte> buffer, std::uint64_t tag,
                                     std::uint64_t ignored_bits, Context& context) = 0;
  /// The result is valid until the next poll.
  virtual std::span<const Completion> poll() = 0;
};

}  // namespace tutti::fabric
