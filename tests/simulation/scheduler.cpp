#include "scheduler.hpp"

#include <algorithm>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "common/numbers.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace tutti::test {
namespace {

namespace context = boost::context;

constexpr std::size_t vain_switches_in_a_hang = 400'000;
constexpr std::int64_t most_haste_nanoseconds = 100'000'000;

/// Lends a fiber one of the process's stacks. Mapping them anew would take longer than a seed.
struct KeptStack {
  static context::stack_context numbered(std::size_t number) {
    static std::vector<context::stack_context> stacks;
    while (stacks.size() <= number) {
      stacks.push_back(context::protected_fixedsize_stack{1 << 20}.allocate());
    }
    return stacks[number];
  }
  [[nodiscard]] context::stack_context allocate() const { return stack; }
  void deallocate(context::stack_context& /*stack*/) const {}

  context::stack_context stack;
};

const void* bottom_of(const context::stack_context& stack) {
  return static_cast<const std::byte*>(stack.sp) - stack.size;
}

// AddressSanitizer has to be told of each switch.
#ifdef __SANITIZE_ADDRESS__
constexpr auto start_switch = __sanitizer_start_switch_fiber;
constexpr auto finish_switch = __sanitizer_finish_switch_fiber;
constexpr auto forget_frames = __asan_unpoison_memory_region;
#else
void start_switch(void** /*frames*/, const void* /*bottom*/, std::size_t /*bytes*/) {}
void finish_switch(void* /*frames*/, const void** /*old_bottom*/, std::size_t* /*old_bytes*/) {}
void forget_frames(const void* /*bottom*/, std::size_t /*bytes*/) {}
#endif

void switch_to(context::fiber& other_side, const void* bottom, std::size_t bytes) {
  void* frames = nullptr;
  start_switch(&frames, bottom, bytes);
  context::fiber back = std::move(other_side).resume();
  finish_switch(frames, nullptr, nullptr);
  other_side = std::move(back);
}

}  // namespace

void Scheduler::add(std::function<void()> body) {
  const context::stack_context stack = KeptStack::numbered(fibers_.size());
  forget_frames(bottom_of(stack), stack.size);
  Fiber& fiber = *fibers_.emplace_back(std::make_unique<Fiber>(Fiber{std::move(body), stack}));
  fiber.other_side = {std::allocator_arg, KeptStack{stack}, [this, &fiber](context::fiber&& home) {
                        finish_switch(nullptr, &home_bottom_, &home_bytes_);
                        fiber.other_side = std::move(home);
                        run_body(fiber);
                        start_switch(nullptr, home_bottom_, home_bytes_);
                        return std::move(fiber.other_side);
                      }};
}

void Scheduler::run_body(Fiber& fiber) {
  try {
    fiber.body();
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
  fiber.has_ended = true;
}

std::size_t Scheduler::choose_next() {
  now_nanoseconds_ += tick_nanoseconds_ + haste_nanoseconds_;
  // A stall of a second would otherwise take millions of switches.
  if (++vain_switches_ > 6 * fibers_.size()) {
    haste_nanoseconds_ = std::min(haste_nanoseconds_ * 9 / 8 + 100, most_haste_nanoseconds);
  }
  std::size_t next = dice.below(fibers_.size());
  std::size_t earliest = next;
  for (std::size_t looks = 0; looks < fibers_.size(); ++looks, next = (next + 1) % fibers_.size()) {
    if (fibers_[next]->wakes_at_nanoseconds <= now_nanoseconds_) {
      return next;
    }
    if (fibers_[next]->wakes_at_nanoseconds < fibers_[earliest]->wakes_at_nanoseconds) {
      earliest = next;
    }
  }
  now_nanoseconds_ = fibers_[earliest]->wakes_at_nanoseconds;
  return earliest;
}

std::string Scheduler::run() {
  while (!fibers_.empty() && failure_.empty()) {
    const std::size_t next = choose_next();
    trace_ = mix(trace_, next);
    Fiber& fiber = *(current_ = fibers_[next].get());
    switch_to(fiber.other_side, bottom_of(fiber.stack), fiber.stack.size);
    current_ = nullptr;
    if (fiber.has_ended) {
      fibers_.erase(fibers_.begin() + static_cast<long>(next));
    } else if (vain_switches_ > vain_switches_in_a_hang) {
      failure_ = "the job hangs";
    }
  }
  return failure_;
}

void Scheduler::sleep(std::int64_t nanoseconds) {
  if (current_ != nullptr) {
    current_->wakes_at_nanoseconds = now_nanoseconds_ + nanoseconds;
    switch_to(current_->other_side, home_bottom_, home_bytes_);
  }
}

void Scheduler::note_progress(std::uint64_t what) {
  vain_switches_ = 0;
  haste_nanoseconds_ = 0;
  trace_ = mix(trace_, what + static_cast<std::uint64_t>(now_nanoseconds_));
}

}  // namespace tutti::test
