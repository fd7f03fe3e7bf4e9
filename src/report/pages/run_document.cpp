#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "report/pages/document.hpp"
#include "report/pages/rank_chart.hpp"
#include "report/pages/time_chart.hpp"
#include "report/run_summary.hpp"

namespace tutti {
namespace {

/// The calls of one collective.
struct Totals {
  TimeBar bar;  ///< By algorithm, for a mean rank.
  RunReport part;

  [[nodiscard]] std::uint64_t calls() const { return part.calls_served() + part.calls_passed(); }
};

/// Longest first.
std::vector<Totals> by_collective(const RunReport& report) {
  std::vector<Totals> all;
  for (const CallRow& row : report.calls) {
    if (row.count == 0) {
      continue;
    }
    auto totals = std::ranges::find(all, row.collective, [](auto& one) { return one.bar.label; });
    if (totals == all.end()) {
      totals = all.insert(totals, {.bar = {row.collective}});
    }
    totals->bar.add(row.algorithm, row.seconds / report.ranks_counted());
    totals->part.calls.push_back(row);
  }
  std::ranges::stable_sort(all, std::greater{}, [](auto& one) { return one.bar.seconds(); });
  return all;
}

double seconds_of(const std::vector<Totals>& all) {
  double seconds = 0;
  for (const Totals& totals : all) {
    seconds += totals.bar.seconds();
  }
  return seconds;
}

std::string share_served(const RunReport& report) {
  const std::uint64_t served = report.calls_served() - report.calls_copied();
  const std::uint64_t all = served + report.calls_passed();
  return all == 0 ? "-" : format_share(served, all);
}

std::vector<Document::Headline> headlines_of(const RunReport& report, double collective_seconds) {
  std::vector<Document::Headline> headlines;
  if (report.job_seconds > 0) {
    headlines.push_back({format_seconds(report.job_seconds), "for the job"});
  }
  if (collective_seconds > 0) {
    headlines.push_back({format_seconds(collective_seconds), "in collectives, for each rank"});
  }
  if (report.waiting_seconds > 0) {
    headlines.push_back(
        {format_seconds(report.waiting_seconds), "of that waiting for other ranks"});
  }
  if (report.point_to_point_seconds > 0) {
    headlines.push_back({format_seconds(report.point_to_point_seconds), "in point-to-point calls"});
  }
  if (report.other_mpi_seconds > 0) {
    headlines.push_back({format_seconds(report.other_mpi_seconds), "in other MPI calls"});
  }
  if (const std::uint64_t calls =
          report.calls_served() - report.calls_copied() + report.calls_passed();
      calls > 0) {
    headlines.push_back(
        {share_served(report), fmt::format("of {} served by Tutti", counted(calls, "call"))});
  }
  if (report.calls_copied() > 0) {
    headlines.push_back({std::to_string(report.calls_copied()), "copies on one rank, apart"});
  }
  return headlines;
}

Section time_section(const RunReport& report, const std::vector<Totals>& all, Palette& palette) {
  Section section{.title = "Where the collective time went",
                  .table = {.columns = {{"collective"},
                                        {"calls", true},
                                        {"served", true},
                                        {"time for each rank", true},
                                        {"share of the time", true},
                                        {"a call", true}}}};
  const double all_seconds = seconds_of(all);
  std::vector<TimeBar> bars;
  for (const Totals& totals : all) {
    const double seconds = totals.bar.seconds();
    section.table.rows.push_back(
        {totals.bar.label, std::to_string(totals.calls()), share_served(totals.part),
         format_seconds(seconds),
         fmt::format("{:.1f}%", seconds > 0 ? 100 * seconds / all_seconds : 0),
         format_seconds(seconds * report.ranks_counted() / static_cast<double>(totals.calls()))});
    bars.push_back(totals.bar);
  }
  if (all_seconds > 0) {
    section.figures = {time_chart("Time for each rank, by algorithm", bars, palette)};
  }
  return section;
}

Section sites_section(const RunReport& report) {
  return {.title = "Where the program spends its time in MPI",
          .sentences = {"A late rank is shown at the call that follows its extra work. Times are "
                        "means over all ranks."},
          .table = table_of_sites(report, SIZE_MAX, SIZE_MAX)};
}

Section balance_section(const RunReport& report) {
  Section section{.title = "Computing and waiting",
                  .sentences = {describe_balance(report) + '.'},
                  .table = {.columns = {{"late rank"}, {"host"}, {"by", true}}}};
  if (!report.late_ranks.empty()) {
    section.sentences.emplace_back(
        "No algorithm wins that time back; even out the work, or look at the host.");
  }
  if (!report.computing.empty()) {
    section.figures = {rank_chart(report)};
  }
  for (const LateRank& late : report.late_ranks) {
    if (late.seconds > 0) {
      section.table.rows.push_back(
          {std::to_string(late.rank), late.host, format_seconds(late.seconds)});
    }
  }
  return section;
}

std::string conditions_of(const RunReport& report) {
  std::string text = describe_job(report);
  text += report.version.empty() ? "" : "; Tutti " + report.version;
  text += report.table.empty() ? "" : "; table: " + report.table;
  return text + (report.date.empty() ? "" : "; " + report.date);
}

/// Reports of release 0.1 have only their rows' times.
double collective_seconds_of(const RunReport& report) {
  return report.collective_seconds > 0 ? report.collective_seconds
                                       : seconds_of(by_collective(report));
}

std::string speedup_text(double a_seconds, double b_seconds) {
  return a_seconds > 0 && b_seconds > 0 ? fmt::format("{:.2f}x", a_seconds / b_seconds) : "-";
}

Section comparison_section(const RunReport& a, const RunReport& b) {
  std::vector<std::array<Totals, 2>> pairs;
  for (const std::size_t side : {0U, 1U}) {
    for (const Totals& totals : by_collective(side == 0 ? a : b)) {
      auto pair =
          std::ranges::find(pairs, totals.bar.label, [](auto& both) { return both[0].bar.label; });
      if (pair == pairs.end()) {
        const Totals none{.bar = {totals.bar.label}};
        pair = pairs.insert(pair, {none, none});
      }
      (*pair)[side] = totals;
    }
  }
  Section section{.title = "Time in each collective, for each rank",
                  .table = {.columns = {{"collective"},
                                        {"calls in A", true},
                                        {"calls in B", true},
                                        {"time in A", true},
                                        {"time in B", true},
                                        {"B's speed-up, a call", true}}}};
  std::vector<TimeBar> bars;
  const auto a_call = [](const Totals& totals, const RunReport& report) {
    return totals.bar.seconds() * report.ranks_counted() /
           static_cast<double>(std::max<std::uint64_t>(1, totals.calls()));
  };
  for (const auto& [in_a, in_b] : pairs) {
    section.table.rows.push_back({in_a.bar.label, std::to_string(in_a.calls()),
                                  std::to_string(in_b.calls()), format_seconds(in_a.bar.seconds()),
                                  format_seconds(in_b.bar.seconds()),
                                  speedup_text(a_call(in_a, a), a_call(in_b, b))});
    bars.push_back({in_a.bar.label + ", A", in_a.bar.parts});
    bars.push_back({"B", in_b.bar.parts});
  }
  if (std::ranges::any_of(bars, [](const TimeBar& bar) { return bar.seconds() > 0; })) {
    Palette palette;
    section.figures = {time_chart("By algorithm", bars, palette)};
  }
  return section;
}

}  // namespace

Document comparison_of(const Document& a, const Document& b) {
  const RunReport& first = a.run.value();
  const RunReport& second = b.run.value();
  Document document{.kind = "Comparison",
                    .file = "B against A",
                    .conditions = fmt::format("A is {}, and B is {}", a.file, b.file),
                    .sections = {comparison_section(first, second)}};
  const auto compare = [&](std::string_view what, double in_a, double in_b) {
    if (in_a > 0 && in_b > 0) {
      document.headlines.push_back(
          {format_seconds(std::abs(in_a - in_b)),
           fmt::format("{} {} in B: {} against {}, a speed-up of {}",
                       in_b <= in_a ? "less" : "more", what, format_seconds(in_b),
                       format_seconds(in_a), speedup_text(in_a, in_b))});
    }
  };
  compare("for the job", first.job_seconds, second.job_seconds);
  compare("in collectives", collective_seconds_of(first), collective_seconds_of(second));
  if (first.ranks != second.ranks || first.hosts != second.hosts ||
      first.host_mpi != second.host_mpi ||
      (first.program != second.program && !first.program.empty() && !second.program.empty())) {
    document.warnings.push_back(fmt::format("the jobs differ: A is {}; B is {}",
                                            describe_job(first), describe_job(second)));
  }
  if (first.is_partial || second.is_partial) {
    document.warnings.emplace_back("a job had not ended, so its times are not whole");
  }
  return document;
}

Document document_of(const RunReport& report) {
  Document document{.kind = "Run report",
                    .conditions = conditions_of(report),
                    .verdict = describe_verdict(report),
                    .headlines = headlines_of(report, collective_seconds_of(report)),
                    .warnings = report.notes,
                    .run = report};
  if (report.is_partial) {
    document.warnings.emplace(document.warnings.begin(), partial_report_note);
  }
  if (!report.call_sites.empty()) {
    document.sections.push_back(sites_section(report));
  }
  if (!describe_balance(report).empty()) {
    document.sections.push_back(balance_section(report));
  }
  Palette palette;
  if (const std::vector<Totals> all = by_collective(report); !all.empty()) {
    document.sections.push_back(time_section(report, all, palette));
  }
  if (const std::vector<std::string> sentences = describe_network(report); !sentences.empty()) {
    document.sections.push_back({.title = "Between the hosts", .sentences = sentences});
  }
  AlgorithmMap map("What ran, by size");
  for (const CallRow& row : report.calls) {
    if (row.has_sizes()) {
      map.add(row.collective, row.min_bytes, row.max_bytes, row.algorithm);
    }
  }
  if (!map.is_empty()) {
    document.sections.push_back({.title = "Algorithms", .figures = {map.svg(palette)}});
  }
  if (!report.calls.empty()) {
    document.sections.push_back({.title = "Choices and their reasons",
                                 .sentences = {"Calls and times are sums over the ranks."},
                                 .table = table_of(report)});
  }
  return document;
}

}  // namespace tutti
