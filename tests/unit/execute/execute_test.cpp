// Every catalogue entry, through a team and the engine, on ranks that are threads.
#include <unistd.h>

#include <array>
#include <set>
#include <thread>

#include "performance.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

using enum Collective;

std::mutex proof_mutex;
std::set<const Algorithm*> proved;

void note_proof(const BoundCall& bound) {
  if (const std::lock_guard lock{proof_mutex}; !bound.call.is_empty()) {
    proved.insert(bound.decision().pick.algorithm);
  }
}

#ifdef __SANITIZE_THREAD__
constexpr int thinning = 3;
#else
constexpr int thinning = 1;
#endif

struct Course {
  unsigned seed = 0;
  int passes = 1;  ///< Over the catalogue.
  int most_word_bits = 15;
  std::size_t calls_in_flight = 0;  ///< 0 for blocking calls.
  std::size_t stride = 1;           ///< Within the catalogue.

  void run(Team& team) const {
    std::mt19937 random{seed};
    std::list<CheckedFlight> in_flight;
    const std::size_t end =
        catalogue().size() * static_cast<std::size_t>(std::max(1, passes / thinning));
    for (std::size_t nth = seed % stride; nth < end; nth += stride) {
      const Algorithm& entry = catalogue()[nth % catalogue().size()];
      if (const auto exercise =
              random_exercise(random, entry, *team.planner()->layout(),
                              team.context().shared_memory() != nullptr, most_word_bits)) {
        if (calls_in_flight == 0) {
          note_proof(perform(*exercise, team));
          continue;
        }
        Flight& flight = in_flight.emplace_back(*exercise, team).flight;
        note_proof(flight.bound());
        flight.start();
        if (in_flight.size() == calls_in_flight) {
          finish_all(in_flight, team.rank());
        }
      }
    }
    finish_all(in_flight, team.rank());
  }

  /// Ranks wait in opposite orders.
  static void finish_all(std::list<CheckedFlight>& in_flight, int rank) {
    if (rank % 2 == 1) {
      in_flight.reverse();
    }
    std::ranges::for_each(in_flight, &CheckedFlight::finish);
    in_flight.clear();
  }
};

void assert_runs(const Cluster& cluster, const std::function<void(const Rank&)>& program) {
  assert_string_equal(cluster.run(program).c_str(), "");
}

void assert_runs(const Cluster& cluster, const Course& course) {
  assert_runs(cluster, [&](const Rank& rank) { course.run(*rank.team()); });
}

void two_ranks_swap_their_buffers(void**) {
  assert_runs({hosts_of(1, 2)}, {.seed = 1, .passes = 8, .most_word_bits = 17});
  assert_runs({.places = hosts_of(1, 2), .cache_bytes = 0}, {.seed = 2, .passes = 3});
}

void one_host_with_several_caches(void**) {
  assert_runs({{{0, 0}, {0, 0}, {0, 1}}}, {.seed = 3, .passes = 3});
  assert_runs({{{0, 0}, {0, 1}, {0, 0}, {0, 1}, {0, 2}}}, {.seed = 4, .passes = 2});
}

void hosts_in_blocks_and_round_robin(void**) {
  assert_runs({hosts_of(2, 2)}, {.seed = 5, .passes = 2});
  assert_runs({{{0}, {1}, {2}, {0}, {1}}}, {.seed = 6, .passes = 2});
  assert_runs({hosts_of(4, 1)}, {.seed = 7, .passes = 2});
  assert_runs({.places = hosts_of(1, 3), .has_shared_memory = false}, {.seed = 8});
}

void sixty_four_ranks(void**) {
  assert_runs({hosts_of(1, 64 / thinning)}, {.seed = 9, .most_word_bits = 6, .stride = 3});
  assert_runs({hosts_of(8, 8 / thinning)}, {.seed = 10, .most_word_bits = 6, .stride = 3});
}

void calls_in_flight_end_in_any_order(void**) {
  assert_runs({hosts_of(1, 3)}, {.seed = 11, .passes = 2, .calls_in_flight = 12});
  assert_runs({hosts_of(2, 2)}, {.seed = 12, .passes = 2, .calls_in_flight = 5});
}

void every_entry_has_run(void**) {
  for (const Algorithm& entry : catalogue()) {
    if (!proved.contains(&entry)) {
      fail_msg("%s has never run",
               Exercise{.collective = entry.collective, .forced = {&entry}}.describe().c_str());
    }
  }
}

void threads_share_the_engine(void**) {
  for (const int hosts : {1, 2}) {
    assert_runs({.places = hosts_of(hosts, 2), .is_threaded = true}, [](const Rank& rank) {
      std::vector<std::jthread> threads;
      for (unsigned thread = 0; thread < 3; ++thread) {
        threads.emplace_back([&rank, thread] {
          const std::string fault = error_of([&] {
            const std::unique_ptr<Team> team = rank.team(thread);
            Course{.seed = 13 + thread, .calls_in_flight = thread, .stride = 2}.run(*team);
          });
          if (!fault.empty()) {
            error_of([&] { rank.native.abort(fault); });
          }
        });
      }
    });
  }
}

/// With no room at all messages are streamed, and with room for an address they are lent.
void a_full_pool_only_slows_calls_down(void**) {
  for (const std::size_t spare_units : {0U, 6U}) {
    assert_runs({hosts_of(1, 3)}, [&](const Rank& rank) {
      SharedMemory& memory = *rank.context.shared_memory();
      fill_pool(memory, spare_units);
      Course{.seed = 17, .most_word_bits = 12, .calls_in_flight = spare_units}.run(*rank.team());
      expect(memory.slow_moves() > 0, "the pool had room after all");
    });
  }
}

/// The reader wants a message that is behind several rings' worth of another team's.
void a_full_ring_is_spilled(void**) {
  assert_runs({hosts_of(1, 2)}, [](const Rank& rank) {
    const std::unique_ptr<Team> flooded = rank.team(1);
    const std::unique_ptr<Team> urgent = rank.team(2);
    const auto flood = [&] {
      for (std::uint32_t call = 0; call < 4 * Mailbox::most_descriptors; ++call) {
        perform({.collective = bcast, .words = 1 + call % 40, .salt = call}, *flooded);
      }
    };
    rank.number == 0 ? flood() : void();
    perform({.collective = allreduce, .words = 3}, *urgent);
    rank.number == 1 ? flood() : void();
    expect(rank.context.shared_memory()->slow_moves() > 0, "nothing had to wait for the ring");
  });
}

void a_long_call_goes_round_the_ring_many_times(void**) {
  assert_runs({hosts_of(1, 2)}, [](const Rank& rank) {
    perform({.collective = bcast,
             .words = 70'000,
             .forced = parse_pick(bcast, "shared:segment=4:window=8")},
            *rank.team());
  });
}

/// Rank 0 goes as far as it can alone, and is then looked at.
void look_at_head_start(const Cluster& cluster, Collective collective, const char* forced,
                        const std::function<bool(const Rank&, const Flight&)>& is_right) {
  assert_runs(cluster, [&](const Rank& rank) {
    const std::unique_ptr<Team> team = rank.team();
    CheckedFlight call{
        {.collective = collective, .words = 4096, .forced = parse_pick(collective, forced)}, *team};
    if (rank.number == 0) {
      call.flight.start();
      for (int look = 0; look < 20; ++look) {
        call.flight.test();
      }
      expect(is_right(rank, call.flight), forced);
    }
    rank.meet();
    if (rank.number != 0) {
      call.flight.start();
    }
    call.finish();
  });
}

void forced_parameters_really_run(void**) {
  const auto sends = [](std::size_t peers, std::size_t messages_each, std::size_t bytes) {
    return [=](const Rank& rank, const Flight& /*flight*/) {
      const auto& sent = rank.native.line->sent;
      return sent.size() == peers * messages_each && std::ranges::all_of(sent, [&](auto message) {
               return message.second == bytes &&
                      std::cmp_equal(std::ranges::count(sent, message), messages_each);
             });
    };
  };
  const Cluster five{hosts_of(5, 1)};
  look_at_head_start(five, bcast, "chain:segment=1k:window=3", sends(1, 3, 1024));
  look_at_head_start(five, bcast, "chain:segment=512:window=7", sends(1, 7, 512));
  look_at_head_start(five, alltoall, "pairwise:segment=2k:window=2:ports=3", sends(3, 2, 2048));
  look_at_head_start(five, alltoall, "pairwise:segment=512:window=5:ports=1", sends(1, 5, 512));
}

void only_a_lender_waits_for_its_reader(void**) {
  if (!can_read_processes()) {
    skip();
  }
  const auto is_done = [](const Rank&, const Flight& flight) { return flight.is_over(); };
  for (const Collective collective : {bcast, scatter}) {
    look_at_head_start({hosts_of(1, 2)}, collective, "shared:copies=2", is_done);
    look_at_head_start({hosts_of(1, 2)}, collective, "shared:copies=1", std::not_fn(is_done));
  }
}

/// A child that lives as long as this process. It is made before any thread, so it lacks the memory
/// that those allocate.
const pid_t bystander = [] {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (char nothing = 0; child == 0) {
    close(ends[1]);
    _exit(static_cast<int>(read(ends[0], &nothing, 1)));
  }
  return child;
}();

void a_refused_loan_still_arrives(void**) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();  // Their heaps may be mapped from the start.
#endif
  if (!can_read_processes()) {
    skip();
  }
  assert_true(bystander > 0);
  for (const Collective collective : {bcast, scatter, alltoall}) {
    for (const int ranks : {2, 3}) {
      assert_runs({.places = hosts_of(1, ranks), .process = bystander}, [&](const Rank& rank) {
        const Exercise call{.collective = collective,
                            .words = 20'000,
                            .forced = parse_pick(collective, "shared:copies=1")};
        perform(call, *rank.team(1));
        expect(rank.number != 0 || !rank.context.shared_memory()->can_lend(),
               "no loan was refused");
        perform(call, *rank.team(2));
      });
    }
  }
}

void the_parts_of_a_vector_take_turns(void**) {
  Cutting cutting;
  cutting.parts = 3;
  cutting.segment_count = 8;
  const std::array<std::uint64_t, 8> places{0, 3, 6, 1, 4, 7, 2, 5};
  for (std::uint64_t nth = 0; nth < places.size(); ++nth) {
    assert_int_equal(cutting.place_of(nth), places[nth]);
  }
  cutting.segment_count = 2;
  assert_int_equal(cutting.place_of(1), 1);
}

/// Takes every send. Unless it is silent, it answers every receive as a peer with blocks of one
/// size would.
class CountingWire final : public Transport {
 public:
  void send(Transfer& transfer) override {
    length_ = transfer.header.length;
    ++sends;
    transfer.done = true;
  }
  void receive(Transfer& transfer) override {
    transfer.header.length = length_;
    ++receives;
    transfer.done = transfer.is_matched = !is_silent;
  }
  void cancel(Transfer& /*receive*/) override {}
  bool progress() override { return false; }
  void visit_unexpected(const std::function<void(int, const Header&)>& /*visit*/) override {}

  bool is_silent = false;
  std::size_t sends = 0;
  std::size_t receives = 0;

 private:
  std::uint64_t length_ = 0;
};

void a_sparse_alltoallv_costs_only_its_blocks(void**) {
  constexpr std::size_t piece_bytes = 16 << 10;
  for (const std::size_t ranks : {100U, 1000U, 10'000U}) {
    for (const auto& [blocks, pieces] : {std::pair{6U, 1U}, {26U, 1U}, {6U, 8U}}) {
      Reach reach{0, std::vector<int>(ranks), std::vector<int>(ranks, Reach::remote)};
      std::vector<std::size_t> sizes(ranks);
      const std::vector<std::int64_t> offsets(ranks);
      for (std::size_t block = 0; block < blocks; ++block) {
        sizes[1 + block * (ranks / blocks)] = pieces * piece_bytes;
      }
      std::vector<std::byte> bytes(pieces * piece_bytes);
      const UserBuffer buffer{.base = reinterpret_cast<std::intptr_t>(bytes.data()),
                              .block_bytes = bytes.size(),
                              .offsets = offsets.data(),
                              .sizes = sizes.data()};
      const Call call{
          .collective = alltoallv, .has_output = true, .input = buffer, .output = buffer};
      CountingWire wire;
      const Channel channel{.reach = &reach, .wire = &wire};
      ExchangeTask task;
      std::size_t polls = 0;
      const Pace pace{piece_bytes, 2, 4};
      for (task.start(call, pace, channel); !task.is_done(); ++polls) {
        task.progress();
      }
      assert_int_equal(wire.sends, blocks * pieces);
      assert_int_equal(wire.receives, blocks * pieces);
      assert_in_range(polls, 1, blocks * pieces);
    }
  }
}

/// How many pieces leave in an exchange with eight remote ranks that never come.
std::size_t sends_to_absent_peers(Collective collective, std::size_t block_bytes) {
  constexpr std::size_t ranks = 9;
  Reach reach{0, std::vector<int>(ranks), std::vector<int>(ranks, Reach::remote)};
  std::vector<std::byte> bytes(block_bytes);
  const UserBuffer buffer{.base = reinterpret_cast<std::intptr_t>(bytes.data()),
                          .block_bytes = block_bytes};
  const Call call{.collective = collective, .has_output = true, .input = buffer, .output = buffer};
  CountingWire wire;
  wire.is_silent = true;
  const Channel channel{.reach = &reach, .wire = &wire};
  const Pace pace{.cell_bytes = 16 << 10, .window = 2, .ports = 3};
  ExchangeTask task;
  task.start(call, pace, channel);
  while (task.progress()) {
  }
  return wire.sends;
}

void an_exchange_keeps_in_step_with_its_peers(void**) {
  assert_int_equal(sends_to_absent_peers(alltoall, 1 << 20), 3 * 2);
  assert_int_equal(sends_to_absent_peers(alltoallv, 1 << 20), 3 * 2);
}

void short_uneven_blocks_wait_for_no_port(void**) {
  assert_int_equal(sends_to_absent_peers(alltoallv, 100), 8);
  assert_int_equal(sends_to_absent_peers(alltoall, 100), 3);
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(two_ranks_swap_their_buffers),
      cmocka_unit_test(one_host_with_several_caches),
      cmocka_unit_test(hosts_in_blocks_and_round_robin),
      cmocka_unit_test(sixty_four_ranks),
      cmocka_unit_test(calls_in_flight_end_in_any_order),
      cmocka_unit_test(every_entry_has_run),
      cmocka_unit_test(threads_share_the_engine),
      cmocka_unit_test(a_full_pool_only_slows_calls_down),
      cmocka_unit_test(a_full_ring_is_spilled),
      cmocka_unit_test(a_long_call_goes_round_the_ring_many_times),
      cmocka_unit_test(forced_parameters_really_run),
      cmocka_unit_test(only_a_lender_waits_for_its_reader),
      cmocka_unit_test(a_refused_loan_still_arrives),
      cmocka_unit_test(the_parts_of_a_vector_take_turns),
      cmocka_unit_test(a_sparse_alltoallv_costs_only_its_blocks),
      cmocka_unit_test(an_exchange_keeps_in_step_with_its_peers),
      cmocka_unit_test(short_uneven_blocks_wait_for_no_port),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
