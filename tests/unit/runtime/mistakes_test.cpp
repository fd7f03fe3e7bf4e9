// Ranks that disagree on a call, and ranks that only seem to.
#include <fmt/format.h>

#include <future>
#include <thread>

#include "performance.hpp"

#include "unit_test.hpp"

namespace tutti::test {
namespace {

using enum Collective;
using namespace std::chrono_literals;

CallRecord numbered(std::uint64_t call) {
  return {.call = call, .number = {7, call}, .kind = {allreduce}, .site = call, .bytes = 3 * call};
}

void the_log_keeps_the_latest_calls(void**) {
  const auto words = std::make_unique<LogWords>();
  CallLog log{*words};
  const std::size_t first_place = log.append(numbered(1));
  const std::size_t capacity = sizeof(LogWords) / sizeof(CallRecord);
  const std::size_t second_place = log.append(numbered(2));
  for (std::uint64_t call = 3; call <= capacity + 1; ++call) {
    log.append(numbered(call));
  }
  log.erase(second_place, numbered(2));
  CallRecord changed = numbered(capacity + 1);
  changed.state = {Path::exchange, false, true, true, 70'000};
  log.update(first_place, changed);
  log.update(first_place, numbered(1));
  assert_memory_equal(log.records().data(), &changed, sizeof changed);
  const std::vector<CallRecord> records = log.records();
  assert_int_equal(records.size(), capacity - 1);
  for (const CallRecord& record : records) {
    assert_true(record.call > 2 && record.bytes == 3 * record.call);
  }
}

void a_reader_of_the_log_sees_only_whole_records(void**) {
  const auto words = std::make_unique<LogWords>();
  std::jthread writer{[&](const std::stop_token& stop) {
    CallLog log{*words};
    for (std::uint64_t call = 1; !stop.stop_requested(); ++call) {
      log.append(numbered(call));
    }
  }};
  std::size_t torn = 0;
  for (std::size_t seen = 0; seen < 1'000'000;) {
    for (const CallRecord& record : CallLog{*words}.records()) {
      ++seen;
      torn += record.number.sequence != record.call || record.bytes != 3 * record.call ? 1 : 0;
    }
  }
  writer.request_stop();
  writer.join();
  assert_int_equal(torn, 0);
}

void only_final_records_that_cannot_meet_contradict(void**) {
  using enum Path;
  const auto record = [](Collective collective, std::uint64_t bytes, CallRecord::State state) {
    return CallRecord{1, {1, 1}, {collective}, 0, bytes, state};
  };
  const auto check = [](const CallRecord& one, const CallRecord& other) {
    assert_true(contradict(one, other) == contradict(other, one));
    return contradict(one, other);
  };
  const CallRecord root = record(bcast, 8, {short_task});
  CallRecord after_other_calls = root;
  ++after_other_calls.call;
  assert_false(check(root, root));
  assert_true(check(root, after_other_calls));
  assert_false(check(root, record(bcast, 9, {.path = schedule, .may_adopt = true})));
  assert_false(check(root, record(bcast, 9, {.path = announced, .may_adopt = true})));
  assert_true(check(root, record(bcast, 9, {.path = native, .may_adopt = true})));
  assert_true(check(root, record(bcast, 0, {.may_adopt = true, .is_finished = true})));
  assert_false(check(record(bcast, 0, {empty}), record(bcast, 8, {native})));
  assert_false(check(record(gather, 8, {native}), record(gather, 9, {native})));
  assert_false(check(record(gather, 8, {exchange}), record(gather, 9, {exchange})));
  assert_true(check(record(gather, 8, {exchange}), record(gather, 9, {schedule})));
}

void every_element_has_its_name(void**) {
  const auto name = [](Element element) {
    return describe_reduction({allreduce, CallKind::Reduction::predefined, {Op::max, element}});
  };
  assert_string_equal(name(Element::float64).c_str(), "MPI_MAX of double");
  assert_string_equal(name(Element::complex_float32).c_str(), "MPI_MAX of complex float");
  assert_string_equal(name(Element::pair_float64_float64).c_str(), "MPI_MAX of double pairs");
}

/// Jobs that mostly sleep run side by side.
class Jobs {
 public:
  using Judge = std::function<bool(const std::string& last_words)>;

  void add(const std::string& name, const Cluster& cluster,
           const std::function<void(const Rank&)>& program,
           const Judge& is_right = &std::string::empty) {
    faults_.push_back(std::async(std::launch::async, [=] {
      const std::string last_words = cluster.run(program);
      return is_right(last_words) ? "" : fmt::format("{}: \"{}\"\n", name, last_words);
    }));
  }
  void assert_right() {
    std::string all;
    for (std::future<std::string>& fault : faults_) {
      all += fault.get();
    }
    assert_string_equal(all.c_str(), "");
  }

 private:
  std::vector<std::future<std::string>> faults_;
};

constexpr std::array lenient = {bcast, scatter, scatterv, gather, gatherv, alltoallv};

/// A busy team's calls take shorter ways.
void make_busy(Team& team) {
  for (int call = 0; call < 20; ++call) {
    perform({.collective = call % 2 == 0 ? allgather : bcast}, team);
  }
}

/// Rank 0 is the root, so a receiver that lacks room may have to pass the data on.
void offer_room(Team& team, Collective collective, std::size_t words, std::int64_t spare) {
  perform({.collective = collective,
           .words = words,
           .salt = static_cast<std::uint32_t>(words),
           .spare_words = team.rank() % 3 == 2 ? 0 : spare},
          team);
  perform({.collective = allreduce}, team);
}

void a_receiver_may_have_any_room(void**) {
  Jobs jobs;
  for (const auto& [hosts, ranks] : {std::pair{1, 2}, {1, 3}, {1, 5}, {2, 1}, {2, 2}}) {
    for (const Collective collective : lenient) {
      const auto program = [=](const Rank& rank) {
        const std::unique_ptr<Team> team = rank.team();
        for (const auto& [few, many] : {std::pair{1, 2}, {1, 25}, {25, 500}, {500, 30'000}}) {
          offer_room(*team, collective, static_cast<std::size_t>(few), many - few);
          offer_room(*team, collective, static_cast<std::size_t>(many), few - many);
          make_busy(*team);
        }
      };
      jobs.add(fmt::format("{} x {}", hosts, ranks), {hosts_of(hosts, ranks)}, program);
    }
  }
  jobs.assert_right();
}

/// No message tells of an empty block, and in an Alltoallv each may be waiting for the other's.
void a_receiver_may_have_room_for_an_empty_block(void**) {
  Jobs jobs;
  for (const auto& [hosts, ranks] : {std::pair{1, 2}, {1, 5}, {2, 1}}) {
    for (const Collective collective : lenient) {
      jobs.add(fmt::format("{} on {} x {}", name_of(collective), hosts, ranks),
               {hosts_of(hosts, ranks)}, [=](const Rank& rank) {
                 const std::unique_ptr<Team> team = rank.team();
                 rank.count == 5 ? make_busy(*team) : void();
                 offer_room(*team, collective, 0, 10);
               });
    }
  }
  for (const int hosts : {1, 3}) {
    jobs.add("long blocks among empty ones", {hosts_of(hosts, 3 / hosts)}, [](const Rank& rank) {
      const Pick forced = parse_pick(alltoallv, "pairwise:segment=1k:window=1:ports=1");
      perform({.collective = alltoallv, .words = 5000, .spare_words = 3, .forced = forced},
              *rank.team());
    });
  }
  jobs.assert_right();
}

/// The ways in which one rank can depart from a call.
std::vector<Exercise> spoilt(const Exercise& right, std::size_t other) {
  const Collective collective = right.collective;
  std::vector<Exercise> all{right};
  all.back().collective = all_collectives[(index_of(collective) + 1 + other % 15) % 16];
  if (is_rooted(collective)) {
    all.emplace_back(right).root = 1;
  }
  if (reduces(collective)) {
    all.emplace_back(right).op = max_op;
  }
  if (collective != barrier && std::ranges::count(lenient, collective) == 0) {
    all.emplace_back(right).words = std::array{right.words + 1, 100 * right.words, 0UL}[other % 3];
  }
  return all;
}

void spoil_each_argument(const Cluster& cluster, unsigned seed) {
  std::mt19937 random{seed};
  Jobs jobs;
  for (const Collective collective : all_collectives) {
    const Exercise right{.collective = collective, .words = random() % 2 == 0 ? 40U : 2000U};
    for (const Exercise& wrong : spoilt(right, random())) {
      const auto culprit = static_cast<int>(random() % cluster.places.size());
      const bool is_busy = random() % 2 == 0;
      const bool is_last = random() % 2 == 0;
      const auto program = [=](const Rank& rank) {
        const std::unique_ptr<Team> team = rank.team();
        is_busy ? make_busy(*team) : void();
        perform(rank.number == culprit ? wrong : right, *team);
        if (!is_last) {
          perform({.collective = allgather, .words = 2}, *team);
        }
      };
      const auto names_both = [=](const std::string& words) {
        const auto has = [&](const std::string& part) {
          return words.find(part) != std::string::npos;
        };
        return words.starts_with("ranks disagree") && has(fmt::format("rank {} called", culprit)) &&
               has(function_name(right.collective)) && has(function_name(wrong.collective));
      };
      jobs.add(fmt::format("{} against {} on rank {}", right.describe(), wrong.describe(), culprit),
               cluster, program, names_both);
    }
  }
  jobs.assert_right();
}

void a_spoilt_argument_ends_the_job_with_both_calls_named(void**) {
  const char* first_seed = std::getenv("SEED");  // NOLINT(concurrency-mt-unsafe)
  auto seed = static_cast<unsigned>(first_seed != nullptr ? std::stoul(first_seed) : 1);
  for (const auto& [hosts, ranks] : {std::pair{1, 2}, {1, 4}, {2, 2}, {3, 1}}) {
    spoil_each_argument({hosts_of(hosts, ranks)}, seed++);
  }
}

constexpr const char* long_calls_are_native =
    "version = 1\n[[rule]]\nmin_size = 1000\nalgorithm = \"host\"\n";

/// One rank is stuck in the native MPI, and the other has only sent and has come to Finalize.
void a_call_that_one_rank_gave_to_the_native_mpi_is_found(void**) {
  const Cluster cluster{.places = hosts_of(1, 2), .table = long_calls_are_native};
  const std::string last_words = cluster.run([](const Rank& rank) {
    const std::unique_ptr<Team> team = rank.team();
    Performance call{{.collective = reduce, .words = rank.number == 0 ? 1000U : 1U}, *team};
    const auto hang = [&] {
      for (int naps = 0; naps < 3000; ++naps) {
        rank.native.drive();
        std::this_thread::sleep_for(10ms);
      }
      return 0;
    };
    expect(team->run(call.bind(), NativeCall::to(hang)).outcome != Outcome::native,
           "the job hangs");
  });
  assert_contains(last_words, "rank 1 called MPI_Reduce (4 bytes");
  assert_contains(last_words, "rank 0 called MPI_Reduce (4000 bytes");
}

/// It is late in another team's call, where it answers questions.
void a_late_rank_is_no_mistake(void**) {
  Jobs jobs;
  for (const Collective collective : all_collectives) {
    jobs.add(std::string{name_of(collective)}, {hosts_of(2, 2)}, [=](const Rank& rank) {
      const std::unique_ptr<Team> team = rank.team();
      perform({.collective = collective, .words = 300}, *team);
      for (int naps = 0; std::cmp_equal(rank.number, index_of(collective) % 4) && naps < 150;
           ++naps) {
        std::this_thread::sleep_for(10ms);
        rank.context.engine().attend();
      }
      for (std::uint32_t call = 0; call < 100; ++call) {
        perform({.collective = collective, .words = call % 9 == 0 ? 0U : 9U, .salt = call}, *team);
      }
    });
  }
  const Cluster natively{.places = hosts_of(1, 4), .table = long_calls_are_native};
  jobs.add("halves that differ, as seen from Finalize", natively, [](const Rank& rank) {
    const int first = rank.number / 2 * 2;
    Team half{rank.context, Team::reach_of(rank.context, {first, first + 1}), 1};
    const auto pass = [] { return 0; };
    half.run(Performance{{.words = first == 0 ? 1000U : 1U}, half}.bind(), NativeCall::to(pass));
    rank.meet();
    SharedMemory* memory = rank.context.shared_memory();
    const CallLog log{memory->own().log};
    Inquiry inquiry{memory, nullptr, log};
    Diagnosis{rank.native, real_system(), inquiry, log}.check_local_ranks();
  });
  jobs.assert_right();
}

}  // namespace
}  // namespace tutti::test

int main() {
  using namespace tutti::test;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_log_keeps_the_latest_calls),
      cmocka_unit_test(a_reader_of_the_log_sees_only_whole_records),
      cmocka_unit_test(only_final_records_that_cannot_meet_contradict),
      cmocka_unit_test(every_element_has_its_name),
      cmocka_unit_test(a_receiver_may_have_any_room),
      cmocka_unit_test(a_receiver_may_have_room_for_an_empty_block),
      cmocka_unit_test(a_spoilt_argument_ends_the_job_with_both_calls_named),
      cmocka_unit_test(a_call_that_one_rank_gave_to_the_native_mpi_is_found),
      cmocka_unit_test(a_late_rank_is_no_mistake),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
