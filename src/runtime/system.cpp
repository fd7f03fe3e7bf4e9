#include "runtime/system.hpp"

#include <chrono>
#include <thread>

namespace tutti {
namespace {

class RealSystem final : public System {
 public:
  std::int64_t now_nanoseconds() override {
    return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
  }
  void yield() override { std::this_thread::yield(); }
  void nap() override { std::this_thread::sleep_for(std::chrono::microseconds{50}); }
};

}  // namespace

System& real_system() {
  static auto& system = *new RealSystem;
  return system;
}

}  // namespace tutti
