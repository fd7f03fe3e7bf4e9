#include "report/run_report.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <tuple>

#include "report/json.hpp"

namespace tutti {
namespace {

auto treatment_of(const CallRow& row) {
  return std::tie(row.collective, row.algorithm, row.parameters, row.transport, row.reason);
}

std::uint64_t count_calls(const RunReport& report, std::optional<std::string_view> algorithm) {
  std::uint64_t count = 0;
  for (const CallRow& row : report.calls) {
    count += !algorithm || row.algorithm == algorithm ? row.count : 0;
  }
  return count;
}

Json json_of(const CallRow& row) {
  return {
      {"collective", row.collective}, {"algorithm", row.algorithm}, {"parameters", row.parameters},
      {"transport", row.transport},   {"min_bytes", row.min_bytes}, {"max_bytes", row.max_bytes},
      {"count", row.count},           {"seconds", row.seconds},     {"reason", row.reason}};
}

/// In the units of a tuning table.
Json json_of(const TimedNetwork& network) {
  return {{"ts_us", network.ts * 1e6},
          {"gap_us", network.gap * 1e6},
          {"tw_ns_per_byte", network.tw * 1e9},
          {"favours_rendezvous", network.favours_rendezvous}};
}

void read_network(const JsonInput& file, RunReport& report) {
  read_json_if_present(file, "spared_bytes", report.spared_bytes);
  if (const auto network = file.find("network"); network != file.end() && !network->is_null()) {
    report.network = {json_field<double>(*network, "ts_us") / 1e6,
                      json_field<double>(*network, "gap_us") / 1e6,
                      json_field<double>(*network, "tw_ns_per_byte") / 1e9,
                      json_field<bool>(*network, "favours_rendezvous")};
  }
}

CallRow call_row_from(const JsonInput& row) {
  CallRow call;
  call.collective = json_field<std::string>(row, "collective");
  call.algorithm = json_field<std::string>(row, "algorithm");
  call.parameters = json_field<std::string>(row, "parameters");
  call.transport = json_field<std::string>(row, "transport");
  call.reason = json_field<std::string>(row, "reason");
  call.min_bytes = json_field<std::uint64_t>(row, "min_bytes");
  call.max_bytes = json_field<std::uint64_t>(row, "max_bytes");
  call.count = json_field<std::uint64_t>(row, "count");
  call.seconds = json_field<double>(row, "seconds");
  return call;
}

/// Reports of release 0.1 lack all of these.
void read_job(const JsonInput& file, RunReport& report) {
  read_json_if_present(file, "program", report.program);
  read_json_if_present(file, "date", report.date);
  read_json_if_present(file, "version", report.version);
  read_json_if_present(file, "table", report.table);
  read_json_if_present(file, "job_seconds", report.job_seconds);
  read_json_if_present(file, "collective_seconds", report.collective_seconds);
  read_json_if_present(file, "waiting_seconds", report.waiting_seconds);
  read_json_if_present(file, "is_partial", report.is_partial);
  if (const auto saved = file.find("saved_seconds"); saved != file.end() && !saved->is_null()) {
    if (!saved->is_number()) {
      throw InputError{R"("saved_seconds" must be a number or null)"};
    }
    report.saved_seconds = saved->get<double>();
  }
  if (file.contains("late_ranks")) {
    read_json_list(file, "late_ranks", [&](const JsonInput& row) {
      LateRank& late = report.late_ranks.emplace_back();
      late.rank = json_field<int>(row, "rank");
      late.host = json_field<std::string>(row, "host");
      late.seconds = json_field<double>(row, "seconds");
    });
  }
}

/// Whole lines, or nothing where the report has no times.
std::string times_of(const RunReport& report) {
  std::string text;
  if (report.job_seconds > 0) {
    text +=
        fmt::format("Tutti: the job took {}, with {} ({:.1f}%) in collectives\n",
                    format_seconds(report.job_seconds), format_seconds(report.collective_seconds),
                    100 * report.collective_seconds / report.job_seconds);
  }
  if (const double saved = report.saved_seconds.value_or(0); saved != 0) {
    const std::string share = share_saved(report);
    text += fmt::format("Tutti {} about {}{}\n", saved > 0 ? "saved" : "lost",
                        format_seconds(std::abs(saved)),
                        share.empty() ? "" : fmt::format(", {} of the time without it", share));
  }
  std::vector<std::string> culprits;
  for (const LateRank& late : report.late_ranks) {
    if (late.seconds > 0 && culprits.size() < 3) {
      culprits.push_back(fmt::format("rank {} on {} ({})", late.rank, printable(late.host),
                                     format_seconds(late.seconds)));
    }
  }
  if (report.waiting_seconds > 0) {
    text += fmt::format("Waiting for late ranks took {} of the time in collectives\n",
                        format_seconds(report.waiting_seconds));
  }
  if (!culprits.empty()) {
    text += fmt::format("Most waited for: {}\n", fmt::join(culprits, ", "));
  }
  return text;
}

void fill_if_empty(std::string& field, const std::string& value) {
  field = field.empty() ? value : field;
}

}  // namespace

bool CallRow::has_sizes() const {
  return max_bytes > 0 || (algorithm != "host" && collective.find("barrier") == std::string::npos);
}

void RunReport::add(const CallRow& row) {
  const auto alike = std::ranges::find(calls, treatment_of(row), treatment_of);
  if (alike == calls.end()) {
    calls.push_back(row);
    return;
  }
  alike->min_bytes = std::min(alike->min_bytes, row.min_bytes);
  alike->max_bytes = std::max(alike->max_bytes, row.max_bytes);
  alike->count += row.count;
  alike->seconds += row.seconds;
}

void RunReport::merge(const RunReport& other) {
  for (const CallRow& row : other.calls) {
    add(row);
  }
  for (const std::string& note : other.notes) {
    if (std::ranges::find(notes, note) == notes.end()) {
      notes.push_back(note);
    }
  }

  const int own_weight = std::max(ranks, 1);
  const int other_weight = std::max(other.ranks, 1);
  ranks = own_weight + other_weight;
  const auto mean = [&](double own, double others) {
    return (own * own_weight + others * other_weight) / ranks;
  };
  job_seconds = mean(job_seconds, other.job_seconds);
  collective_seconds = mean(collective_seconds, other.collective_seconds);
  waiting_seconds = mean(waiting_seconds, other.waiting_seconds);
  if (saved_seconds || other.saved_seconds) {
    saved_seconds = mean(saved_seconds.value_or(0), other.saved_seconds.value_or(0));
  }
  is_partial = is_partial || other.is_partial;
  spared_bytes += other.spared_bytes;

  std::map<int, LateRank> by_rank;
  late_ranks.insert(late_ranks.end(), other.late_ranks.begin(), other.late_ranks.end());
  for (const LateRank& late : late_ranks) {
    LateRank& sum = by_rank.try_emplace(late.rank, LateRank{late.rank}).first->second;
    fill_if_empty(sum.host, late.host);
    sum.seconds += late.seconds;
  }
  late_ranks.clear();
  for (const auto& [rank, late] : by_rank) {
    late_ranks.push_back(late);
  }
  std::ranges::stable_sort(late_ranks, std::greater{}, &LateRank::seconds);
}

std::uint64_t RunReport::calls_served() const { return count_calls(*this, {}) - calls_passed(); }
std::uint64_t RunReport::calls_passed() const { return count_calls(*this, "host"); }
std::uint64_t RunReport::calls_copied() const { return count_calls(*this, "copy"); }

std::string to_json(const RunReport& report) {
  std::vector<CallRow> rows = report.calls;
  std::ranges::stable_sort(
      rows, {}, [](const CallRow& row) { return std::tie(row.collective, row.min_bytes); });
  Json calls = Json::array();
  for (const CallRow& row : rows) {
    calls.push_back(json_of(row));
  }
  Json late_ranks = Json::array();
  for (const LateRank& late : report.late_ranks) {
    late_ranks.push_back({{"rank", late.rank}, {"host", late.host}, {"seconds", late.seconds}});
  }
  return json_text({{"program", report.program},
                    {"date", report.date},
                    {"version", report.version},
                    {"table", report.table},
                    {"host_mpi", report.host_mpi},
                    {"ranks", report.ranks},
                    {"hosts", report.hosts},
                    {"is_partial", report.is_partial},
                    {"job_seconds", report.job_seconds},
                    {"collective_seconds", report.collective_seconds},
                    {"saved_seconds", report.saved_seconds ? Json(*report.saved_seconds) : Json()},
                    {"waiting_seconds", report.waiting_seconds},
                    {"late_ranks", late_ranks},
                    {"network", report.network ? json_of(*report.network) : Json()},
                    {"spared_bytes", report.spared_bytes},
                    {"calls_served", report.calls_served()},
                    {"calls_passed", report.calls_passed()},
                    {"notes", report.notes},
                    {"calls", calls}});
}

RunReport run_report_from_json(std::string_view text) {
  const JsonInput file = parse_json(text);
  RunReport report;
  read_json_list(file, "calls", [&](const JsonInput& row) { report.add(call_row_from(row)); });
  read_json_list(file, "notes", [&](const JsonInput& note) {
    if (!note.is_string()) {
      throw InputError{"a note must be text"};
    }
    report.notes.push_back(note.get<std::string>());
  });
  report.host_mpi = json_field<std::string>(file, "host_mpi");
  report.ranks = json_field<int>(file, "ranks");
  report.hosts = json_field<int>(file, "hosts");
  read_job(file, report);
  read_network(file, report);
  return report;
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

std::string share_saved(const RunReport& report) {
  const double saved = report.saved_seconds.value_or(0);
  const double without = report.job_seconds + saved;
  return report.job_seconds > 0 && without > 0
             ? fmt::format("{:.1f}%", 100 * std::abs(saved) / without)
             : "";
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

std::string summary_of(const RunReport& report) {
  const std::uint64_t served = report.calls_served() - report.calls_copied();
  const std::uint64_t all = served + report.calls_passed();
  std::string text = times_of(report);
  text += fmt::format("Tutti served {} of {} ({}): {}\n", served, counted(all, "collective call"),
                      format_share(served, all), printable(describe_job(report)));
  if (report.calls_copied() > 0) {
    text += fmt::format("Apart from those, it copied the data of {} on one-rank communicators\n",
                        counted(report.calls_copied(), "call"));
  }
  if (!report.table.empty()) {
    text += fmt::format("Tuning table: {}\n", printable(report.table));
  }
  for (const std::string& sentence : describe_network(report)) {
    text += sentence + '\n';
  }
  if (!report.calls.empty()) {
    text += terminal_text(table_of(report));
  }
  for (const std::string& note : report.notes) {
    text += fmt::format("note: {}\n", printable(note));
  }
  if (report.is_partial) {
    text += fmt::format("note: {}\n", partial_report_note);
  }
  return text;
}

void deliver(RunReport report, const std::string& destination) {
  constexpr std::size_t most_late_ranks = 10;
  fill_if_empty(report.program, program_invocation_short_name);
  fill_if_empty(report.date, fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))));
  fill_if_empty(report.version, TUTTI_VERSION_TEXT);
  std::ranges::stable_sort(report.late_ranks, std::greater{}, &LateRank::seconds);
  report.late_ranks.resize(std::min(report.late_ranks.size(), most_late_ranks));
  if (destination != "-") {
    try {
      write_file(expanded_name(destination), to_json(report));
      return;
    } catch (const InputError& error) {
      if (!report.is_partial) {
        warn(fmt::format("TUTTI_REPORT: {}; here is the report's summary instead", error.what()));
      }
    }
  }
  if (!report.is_partial) {
    std::fputs(summary_of(report).c_str(), stderr);
  }
}

}  // namespace tutti
