#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "transport/shm/file.hpp"

namespace tutti {

/// One process's part in a ring along which file descriptors travel.
///
/// Its links are Unix sockets with abstract names. So they leave no file, and unlike /proc they
/// reach into another user or process namespace. Anybody can connect to such a name, so a process
/// gives only to one of its own user that knows its secret. A failure throws.
class FileRing {
 public:
  using Secret = std::array<std::uint32_t, 4>;
  /// For the next process, by a private way.
  struct Invitation {
    std::uint64_t name = 0;
    Secret secret{};
  };

  FileRing();

  [[nodiscard]] const Invitation& invitation() const { return invitation_; }
  /// Never waits.
  void follow(const Invitation& previous);
  /// Once the next process is known to have followed, so it need not wait either.
  void admit_follower();
  /// Gives one to the next process, and takes one from the previous. Throws if that one has left.
  File pass(File given, const std::function<void()>& while_waiting);

 private:
  Invitation invitation_;
  File listener_;
  File previous_;
  File next_;
};

}  // namespace tutti
