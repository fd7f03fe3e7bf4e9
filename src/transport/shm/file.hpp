#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace tutti {

/// `step` ends the sentence "it failed in ...".
[[noreturn]] inline void fail_in(const char* step, int error = errno) {
  throw std::system_error{error, std::generic_category(), step};
}

/// Owns a file descriptor, or none.
class File {
 public:
  File() = default;
  /// Takes the result of the system call that `step` describes, and throws if that has failed.
  File(int number, const char* step) : number_(number) {
    if (number < 0) {
      fail_in(step);
    }
  }
  File(File&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~File() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace tutti
