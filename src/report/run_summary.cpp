#include "report/run_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace tutti {
namespace {

std::string describe_saving(const RunReport& report) {
  const double saved = report.saved_seconds.value_or(0);
  const auto share = [&](double seconds) { return 100 * seconds / (report.job_seconds + seconds); };
  std::string text;
  if (saved != 0) {
    text = fmt::format(" It {} about {}", saved > 0 ? "saved" : "lost",
                       format_seconds(std::abs(saved)));
    text += report.job_seconds + saved > 0
                ? fmt::format(", {:.1f}% of the time without it.", std::abs(share(saved)))
                : ".";
  }
  if (report.saved_interval && !report.saved_seconds && report.verdict() == "unknown") {
    // The range is then only what is usual for other jobs.
    text += " Your MPI could not be timed on this job's calls.";
  } else if (const std::optional<Interval>& interval = report.saved_interval) {
    text += fmt::format(" The time saved is likely between {} and {}.",
                        format_seconds(interval->low), format_seconds(interval->high));
  }
  return text;
}

std::string describe_times(const RunReport& report) {
  const auto part = [&](double seconds) {
    return fmt::format("{} ({})", format_seconds(seconds), share_of(seconds, report.job_seconds));
  };
  std::string text =
      fmt::format("The job took {}: {} in collectives", format_seconds(report.job_seconds),
                  part(report.collective_seconds));
  if (report.waiting_seconds > 0) {
    text += fmt::format(", of which {} was waiting for other ranks",
                        format_seconds(report.waiting_seconds));
  }
  if (report.point_to_point_seconds > 0) {
    text += fmt::format("; {} in point-to-point calls", part(report.point_to_point_seconds));
  }
  if (report.other_mpi_seconds > 0) {
    text += fmt::format("; {} in other MPI calls", part(report.other_mpi_seconds));
  }
  return text;
}

}  // namespace

std::string share_of(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

std::string describe_job(int ranks, int hosts, std::string_view host_mpi) {
  return fmt::format("{} on {}{}{}", counted(static_cast<std::uint64_t>(ranks), "rank"),
                     counted(static_cast<std::uint64_t>(hosts), "host"),
                     host_mpi.empty() ? "" : ", ", host_mpi);
}

std::string describe_job(const RunReport& report) {
  return (report.program.empty() ? "" : report.program + ", ") +
         describe_job(report.ranks, report.hosts, report.host_mpi);
}

std::string describe_verdict(const RunReport& report) {
  const std::string_view verdict = report.verdict();
  std::string text = fmt::format("Verdict on Tutti: {}.{}", verdict, describe_saving(report));
  if (report.job_seconds > 0) {
    text += fmt::format(" No collective library could save more than a further {} of this job.",
                        share_of(std::max(0.0, report.collective_seconds - report.waiting_seconds),
                                 report.job_seconds));
  }
  return text + (verdict == "unknown" ? " `tutti compare` can tell." : "");
}

std::string describe_balance(const RunReport& report) {
  std::vector<std::string> culprits;
  for (const LateRank& late : report.late_ranks) {
    if (late.seconds > 0 && culprits.size() < 3) {
      culprits.push_back(
          fmt::format("rank {} on {} ({})", late.rank, late.host, format_seconds(late.seconds)));
    }
  }
  if (!culprits.empty()) {
    // Reports of 0.2.0 have no times of computing, and list those that came last to calls.
    return fmt::format("{}: {}",
                       report.computing.empty()
                           ? "Most waited for"
                           : "Late ranks, which computed that much longer than the others",
                       fmt::join(culprits, ", "));
  }
  if (report.computing.size() < 2) {
    return {};
  }
  constexpr double notable_share = 0.1;
  return report.waiting_seconds > notable_share * report.job_seconds
             ? "No one rank is to blame for the waiting: over the whole job, all computed about as "
               "long"
             : "The job is balanced: no rank computed much longer than the others";
}

std::vector<std::string> describe_network(const RunReport& report) {
  std::vector<std::string> sentences;
  if (const std::optional<TimedNetwork>& network = report.network) {
    sentences.push_back(
        fmt::format("The network, as measured: latency (ts) {}, gap {}, {:.3g} ns a byte (tw)",
                    format_seconds(network->ts), format_seconds(network->gap), network->tw * 1e9));
  }
  if (report.spared_bytes != 0) {
    sentences.push_back(fmt::format("Leaving out zeros spared the network {:.3g} MB",
                                    static_cast<double>(report.spared_bytes) / 1e6));
  }
  return sentences;
}

TextTable table_of(const RunReport& report) {
  std::vector<CallRow> rows = report.calls;
  std::ranges::stable_sort(rows, std::greater{}, &CallRow::seconds);
  TextTable table{.columns = {{"collective"},
                              {"algorithm"},
                              {"transport"},
                              {"sizes"},
                              {"calls", true},
                              {"time", true},
                              {"reason"}}};
  for (const CallRow& row : rows) {
    table.rows.push_back(
        {row.collective, row.algorithm + (row.parameters.empty() ? "" : ":") + row.parameters,
         row.transport, row.has_sizes() ? format_size_range(row.min_bytes, row.max_bytes) : "-",
         std::to_string(row.count), format_seconds(row.seconds), row.reason});
  }
  return table;
}

TextTable table_of_sites(const RunReport& report, std::size_t most_sites, std::size_t most_frames) {
  TextTable table{.columns = {{"call"},
                              {"calls", true},
                              {"time a rank", true},
                              {"waiting", true},
                              {"late rank", true},
                              {"place, and its callers"}}};
  for (const CallSite& site : report.call_sites) {
    if (table.rows.size() == most_sites) {
      break;
    }
    std::vector<std::string> places;
    for (std::size_t nth = 0; nth < std::min(most_frames, site.frames.size()); ++nth) {
      places.push_back(describe(site.frames[nth]));
    }
    table.rows.push_back({site.call, std::to_string(site.count),
                          format_seconds(site.seconds / report.ranks_counted()),
                          site.waiting_seconds
                              ? format_seconds(*site.waiting_seconds / report.ranks_counted())
                              : "not measured",
                          site.late_rank ? std::to_string(*site.late_rank) : "-",
                          fmt::to_string(fmt::join(places, " < "))});
  }
  return table;
}

std::string summary_of(const RunReport& report) {
  std::string text;
  const auto add_line = [&](const std::string& line) {
    text += line.empty() ? "" : printable(line) + '\n';
  };
  add_line(describe_verdict(report));
  add_line(report.job_seconds > 0 ? describe_times(report) : "");
  add_line(describe_balance(report));
  if (!report.call_sites.empty()) {
    text += terminal_text(table_of_sites(report, 5, 3));
  }
  const std::uint64_t served = report.calls_served() - report.calls_copied();
  const std::uint64_t all = served + report.calls_passed();
  add_line(fmt::format("Tutti served {} of {} ({}): {}", served, counted(all, "collective call"),
                       format_share(served, all), describe_job(report)));
  if (report.calls_copied() > 0) {
    add_line(fmt::format("Apart from those, it copied the data of {} on one-rank communicators",
                         counted(report.calls_copied(), "call")));
  }
  add_line(report.table.empty() ? "" : "Tuning table: " + report.table);
  std::ranges::for_each(describe_network(report), add_line);
  if (!report.calls.empty()) {
    text += terminal_text(table_of(report));
  }
  for (const std::string& note : report.notes) {
    add_line("note: " + note);
  }
  add_line(report.is_partial ? fmt::format("note: {}", partial_report_note) : "");
  return text;
}

}  // namespace tutti
