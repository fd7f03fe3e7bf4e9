// The executor and the short-message exchange, on ranks that are threads.
#include <mutex>
#include <set>

#include "cluster.hpp"
#include "exercise.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

/// CMocka's assertions jump, so other threads only take notes.
class Outcome {
 public:
  void perform(const Exercise& exercise, const Channel& channel) {
    const bool is_right = test::perform(exercise, channel);
    const std::lock_guard lock{mutex_};
    collectives_.insert(exercise.problem.collective);
    if (!is_right && first_failure_.empty()) {
      first_failure_ = exercise.describe();
    }
  }
  [[nodiscard]] const char* first_failure() const { return first_failure_.c_str(); }
  [[nodiscard]] std::size_t collectives_seen() const { return collectives_.size(); }

 private:
  std::mutex mutex_;
  std::set<Collective> collectives_;
  std::string first_failure_;
};

void run_random_calls(Cluster& cluster, int communicators, int calls, unsigned seed) {
#ifdef __SANITIZE_THREAD__
  calls = 100 + calls / 5;
#endif
  Outcome outcome;
  cluster.run(communicators, [&](const Channel& channel, int communicator) {
    std::mt19937 random{seed + static_cast<unsigned>(communicator)};
    for (int call = 0; call < calls; ++call) {
      outcome.perform(random_exercise(random, cluster.layout()), channel);
    }
  });
  assert_string_equal(outcome.first_failure(), "");
  assert_in_range(outcome.collectives_seen(), collective_count - 2, collective_count);
}

void two_ranks_swap_their_buffers(void**) {
  Cluster cluster{{{}, {}}};
  run_random_calls(cluster, 1, 1500, 1);
  assert_int_equal(cluster.detours(), 0);
}

void one_host_with_several_caches(void**) {
  Cluster three{{{0, 0}, {0, 0}, {0, 1}}};
  run_random_calls(three, 1, 400, 2);
  Cluster five{{{0, 0}, {0, 1}, {0, 0}, {0, 1}, {0, 2}}};
  run_random_calls(five, 1, 200, 3);
}

void hosts_in_blocks_and_round_robin(void**) {
  Cluster blocks{{{0}, {0}, {1}, {1}}};
  run_random_calls(blocks, 1, 200, 4);
  Cluster uneven{{{0}, {1}, {2}, {0}, {1}}};
  run_random_calls(uneven, 1, 200, 5);
}

void threads_share_the_pool_and_slots_are_used_again(void**) {
  Cluster cluster{{{}, {}}};
  run_random_calls(cluster, 3, 150, 6);
  run_random_calls(cluster, 2, 150, 9);
}

void without_room_messages_go_by_the_host(void**) {
  Cluster cluster{{{}, {}, {}}};
  Lease everything;
  assert_true(cluster.memory_of(1).acquire(everything, sizeof(Arena::pool)));
  while (cluster.memory_of(1).crates().take()) {
  }
  run_random_calls(cluster, 1, 200, 11);
  assert_true(cluster.detours() > 0);
}

void stamps_come_round_again_in_a_long_call(void**) {
  Cluster cluster{{{}, {}}};
  Outcome outcome;
  cluster.run(1, [&](const Channel& channel, int /*communicator*/) {
    constexpr std::size_t words = 70'000;
    outcome.perform({.algorithm = find_algorithm(Collective::bcast, "shared"),
                     .problem = {Collective::bcast, &cluster.layout(), 4 * words},
                     .pace = {.cell_bytes = 4, .window = 8},
                     .element_count = words},
                    channel);
  });
  assert_string_equal(outcome.first_failure(), "");
  assert_int_equal(outcome.collectives_seen(), 1);
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(two_ranks_swap_their_buffers),
      cmocka_unit_test(one_host_with_several_caches),
      cmocka_unit_test(hosts_in_blocks_and_round_robin),
      cmocka_unit_test(threads_share_the_pool_and_slots_are_used_again),
      cmocka_unit_test(without_room_messages_go_by_the_host),
      cmocka_unit_test(stamps_come_round_again_in_a_long_call),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
