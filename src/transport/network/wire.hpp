#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tutti::network {

/// Stands for an open operation. The wire owns its bytes until the operation completes.
struct Context {
  std::array<void*, 8> reserved;
};

/// Which receives a message can match.
enum class Lane : std::uint8_t {
  small,    ///< The standing receives for short frames, from any peer.
  large,    ///< Those for the other frames.
  granted,  ///< The one that was posted under its label before the sender heard of the label.
  offered,  ///< The one that will be posted under its label. The send completes only after that.
};

struct Tag {
  static constexpr int label_bits = 46;
  static constexpr std::uint64_t label_mask = (std::uint64_t{1} << label_bits) - 1;

  Lane lane = Lane::small;
  std::uint64_t label = 0;

  [[nodiscard]] constexpr bool is_standing() const { return lane <= Lane::large; }
};

/// What the protocol needs of a network. Messages between two ranks match in order but complete in
/// any order, and one that finds no receive may hold up all behind it, unless it is offered.
/// Calls come from one thread at a time; a failure throws.
class Wire {
 public:
  /// Every wire takes this many open receives, and has room for this many completions.
  static constexpr std::size_t least_receives = 128;
  static constexpr std::size_t most_operations = 8192;

  struct Limits {
    std::size_t eager_bytes = 0;  ///< The most that follows a frame; the same on all ranks.
    std::size_t piece_bytes = 0;  ///< The most in any message; the same on all ranks.
    std::size_t small_buffers = 0;
    std::size_t large_buffers = 0;
    std::size_t most_receives = least_receives;
    /// A wire with a rendezvous of its own takes offered messages with labels below this, and never
    /// refuses one.
    std::size_t offer_labels = 0;
    bool can_gather = false;  ///< A send may have both a head and a body.
  };

  struct Completion {
    Context* context = nullptr;
    std::size_t bytes = 0;        ///< Of a standing receive; 0 if its message did not fit.
    const char* error = nullptr;  ///< Valid until the next poll.
  };

  virtual ~Wire() = default;

  [[nodiscard]] virtual Limits limits() const = 0;
  /// These return false to be called again after a poll.
  [[nodiscard]] virtual bool send(int peer, Tag tag, std::span<const std::byte> head,
                                  std::span<const std::byte> body, Context& context) = 0;
  [[nodiscard]] virtual bool receive(int peer, Tag tag, std::span<std::byte> buffer,
                                     Context& context) = 0;
  /// The result is valid until the next poll.
  virtual std::span<const Completion> poll() = 0;
};

}  // namespace tutti::network
