#include "simulate/children.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>
#include <system_error>

#include "common/text.hpp"

namespace tutti::simulate {
namespace {

using Result = std::optional<double>;

/// Each may take some hundreds of MiB.
constexpr int most_children = 8;

int children_at_once() {
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return is_known ? std::min(most_children, CPU_COUNT(&allowed)) : most_children;
}

[[noreturn]] void work_and_exit(const std::function<void()>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    work();
  } catch (const std::exception& error) {
    warn(error.what());
    _exit(1);
  }
  _exit(0);
}

bool next_child_succeeds() {
  int status = 0;
  return wait(&status) > 0 && status == 0;
}

}  // namespace

std::vector<Result> in_child_processes(std::size_t count,
                                       const std::function<Result(std::size_t)>& job,
                                       const std::function<void(std::size_t)>& on_start) {
  const std::size_t bytes = (count + 1) * sizeof(Result);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::system_error{errno, std::generic_category(), "cannot start a simulation"};
  }
  const std::shared_ptr<Result[]> results{static_cast<Result*>(memory),
                                          [bytes](Result* first) { munmap(first, bytes); }};
  std::uninitialized_value_construct_n(results.get(), count);

  const int most_running = children_at_once();
  int running = 0;
  bool is_well = true;
  for (std::size_t index = 0; is_well && index < count; ++index) {
    if (on_start) {
      on_start(index);
    }
    const pid_t child = fork();
    if (child == 0) {
      work_and_exit([&] { results.get()[index] = job(index); });
    }
    is_well = child > 0;
    if (is_well && ++running == most_running) {
      is_well = next_child_succeeds();
      --running;
    }
  }
  for (; running > 0; --running) {
    is_well = next_child_succeeds() && is_well;
  }
  if (!is_well) {
    throw std::runtime_error{"a simulation failed, or ran out of memory or processes"};
  }
  return {results.get(), results.get() + count};
}

}  // namespace tutti::simulate
