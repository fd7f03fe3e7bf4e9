// What a report concludes from what the ranks have measured.
#include "report/profile.hpp"

#include <cmath>
#include <functional>
#include <random>

#include "heats/paired.hpp"
#include "report/pages/document.hpp"
#include "report/run_summary.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

constexpr double job_seconds = 10;
constexpr std::uint64_t steps = 1000;
constexpr double sum_seconds = 5e-6;

/// Of one rank, which computes for so long before the site.
Profile::Site& add_site(Profile& profile, int rank, const std::string& call, double computing,
                        double seconds) {
  profile.computing_seconds.front() += computing;
  return profile.sites[{call, {{"/no \xff UTF-8", 0x1234}}}] = {1, steps,     seconds,   seconds,
                                                                0, computing, computing, rank};
}

void add_sum(Profile& profile, int rank, double computing, double waiting,
             double share_of_calls_that_wait) {
  const double seconds = waiting + steps * sum_seconds;
  Profile::Site& site = add_site(profile, rank, "MPI_Allreduce", computing, seconds);
  profile.report.collective_seconds = site.collective_seconds = seconds;
  const auto waits = static_cast<std::uint64_t>(std::llround(share_of_calls_that_wait * steps));
  site.durations[{1, 0}].add(waits, waiting + static_cast<double>(waits) * sum_seconds);
  site.durations[{1, 0}].add(steps - waits, static_cast<double>(steps - waits) * sum_seconds);
}

/// Merged as a job does it.
RunReport report_of(int ranks, const std::function<void(Profile&, int)>& measure) {
  std::vector<Profile> profiles(
      static_cast<std::size_t>(ranks),
      {.report = {.ranks = 1, .job_seconds = job_seconds}, .computing_seconds = {0}});
  for (int rank = 0; Profile & profile : profiles) {
    measure(profile, rank++);
  }
  for (std::size_t distance = 1; distance < profiles.size(); distance *= 2) {
    for (std::size_t rank = 0; rank + distance < profiles.size(); rank += 2 * distance) {
      profiles[rank].merge(profile_from_bytes(to_bytes(profiles[rank + distance])));
    }
  }
  return run_report_from_json(to_json(conclude(profiles.front())));
}

void assert_about(double value, double expected) {
  assert_in_range(std::lround(100 * value / expected), 98, 102);
}

/// The slow rank's neighbour waits for it in a halo exchange, and all others in the next sum.
void the_rank_that_computes_longest_is_late_at_its_next_call(void**) {
  for (const int ranks : {3, 6, 1000}) {
    const RunReport report = report_of(ranks, [](Profile& profile, int rank) {
      add_site(profile, rank, "MPI_Sendrecv", rank == 1 ? 9 : 5, rank == 2 ? 4 : 0.001);
      add_sum(profile, rank, 0.9, rank == 1 || rank == 2 ? 0 : 4, rank == 1 || rank == 2 ? 0 : 1);
    });
    assert_int_equal(report.late_ranks.size(), 1);
    assert_int_equal(report.late_ranks[0].rank, 1);
    assert_about(report.late_ranks[0].seconds, 4);
    const CallSite& first = report.call_sites.at(0);
    assert_true(first.call == "MPI_Sendrecv" && first.late_rank == 1);
    assert_about(first.waiting_seconds.value(), 4);
    assert_about(report.waiting_seconds, 4.0 * (ranks - 2) / ranks);
  }
}

void ranks_that_are_slow_in_turn_wait_but_none_is_blamed(void**) {
  const RunReport report =
      report_of(8, [](Profile& profile, int rank) { add_sum(profile, rank, 3, 7, 7.0 / 8); });
  assert_true(report.late_ranks.empty());
  assert_about(report.waiting_seconds, 7);
  assert_contains(describe_balance(report), "No one rank is to blame");
}

void a_balanced_job_is_called_balanced(void**) {
  const RunReport report = report_of(4, [](Profile& profile, int rank) {
    add_site(profile, rank, "MPI_Recv", 4, 1);
    add_sum(profile, rank, 4.9 + 0.03 * rank, steps * sum_seconds / 2, 0.5);
  });
  assert_true(report.late_ranks.empty() && report.waiting_seconds == 0);
  assert_contains(summary_of(report), "The job is balanced");
  assert_contains(summary_of(report), "not measured");
}

void rows_that_differ_in_speed_do_not_wait_for_each_other(void**) {
  const RunReport report = report_of(64, [](Profile& profile, int rank) {
    const double seconds = rank < 2 ? 0.1 : 1;
    Profile::Site& site = add_site(profile, rank, "MPI_Allreduce", 9, seconds);
    site.durations[{2, 0}].add(steps, seconds);
  });
  assert_true(report.call_sites.at(0).waiting_seconds == 0);
}

void a_large_jobs_report_stays_small(void**) {
  const RunReport report = report_of(10'000, [](Profile& profile, int rank) {
    add_site(profile, rank, "MPI_Recv" + std::to_string(rank), rank == 7777 ? 9 : 1,
             1 + rank * 1e-6);
  });
  assert_in_range(to_json(report).size(), 1, 32 << 10);
  assert_in_range(html_page({document_of(report)}).size(), 1, 100 << 10);
  assert_true(report.call_sites.at(0).late_rank == 7777);
}

void the_verdict_rests_on_the_whole_interval(void**) {
  const auto verdict = [](Gain gain, double served_seconds, double overhead_seconds) {
    return report_of(2,
                     [&](Profile& profile, int /*rank*/) {
                       profile.report.calls = {
                           {.algorithm = "ring", .count = 1, .seconds = served_seconds}};
                       profile.report.collective_seconds = served_seconds;
                       profile.gain = gain;
                       profile.overhead_seconds = overhead_seconds;
                     })
        .verdict();
  };
  assert_true(verdict({2, 0.2, 2}, 2, 0.01) == "faster");
  assert_true(verdict({2, 2, 2}, 2, 0.01) == "unknown");
  assert_true(verdict({1.2, 0.2, 7}, 7, 0.3) == "unknown");
  assert_true(verdict({-1, 0.2, 2}, 2, 0.01) == "slower");
  assert_true(verdict({-1, 0.2, 2}, 6, 0.01) == "unknown");
  assert_true(verdict({}, 0.1, 0.01) == "no difference");
  assert_true(verdict({}, 0.1, 1) == "slower");
}

void a_mere_guess_is_not_shown_as_a_range(void**) {
  const std::string verdict = describe_verdict(report_of(2, [](Profile& profile, int /*rank*/) {
    profile.report.calls = {{.algorithm = "ring", .count = 1, .seconds = 6}};
    profile.report.collective_seconds = 6;
  }));
  assert_contains(verdict, "unknown. Your MPI could not be timed on this job's calls. No ");
}

void calls_that_overlap_wholly_are_not_taken_for_a_loss(void**) {
  const RunReport report = report_of(2, [](Profile& profile, int /*rank*/) {
    profile.report.calls = {{.collective = "iallreduce", .algorithm = "ring", .count = 1000}};
    profile.overhead_seconds = 1;
  });
  assert_true(report.verdict() == "unknown");
}

/// Runs vary by 2%, and one in 25 is disturbed.
void pairs_of_runs_show_a_loss_of_a_tenth_and_invent_none(void**) {
  std::mt19937 random{1};
  std::lognormal_distribution<double> jitter{0, 0.02};
  const auto run = [&] { return jitter(random) * (random() % 25 == 0 ? 1.3 : 1); };
  for (const auto& [truth, verdict] :
       {std::pair{1.0, "no difference"}, {1 / 1.1, "slower"}, {1.2, "faster"}}) {
    int rights = 0;
    int holds = 0;
    for (int trial = 0; trial < 200; ++trial) {
      std::vector<double> ratios(16);
      for (double& ratio : ratios) {
        ratio = truth * run();
        ratio /= run();
      }
      const PairedSpeedup speedup{ratios};
      rights += speedup.verdict() == verdict ? 1 : 0;
      holds += speedup.low <= truth && truth <= speedup.high ? 1 : 0;
    }
    assert_in_range(rights, 170, 200);
    assert_in_range(holds, 180, 200);
  }
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_rank_that_computes_longest_is_late_at_its_next_call),
      cmocka_unit_test(ranks_that_are_slow_in_turn_wait_but_none_is_blamed),
      cmocka_unit_test(a_balanced_job_is_called_balanced),
      cmocka_unit_test(rows_that_differ_in_speed_do_not_wait_for_each_other),
      cmocka_unit_test(a_large_jobs_report_stays_small),
      cmocka_unit_test(the_verdict_rests_on_the_whole_interval),
      cmocka_unit_test(a_mere_guess_is_not_shown_as_a_range),
      cmocka_unit_test(calls_that_overlap_wholly_are_not_taken_for_a_loss),
      cmocka_unit_test(pairs_of_runs_show_a_loss_of_a_tenth_and_invent_none),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
