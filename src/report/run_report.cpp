#include "report/run_report.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <tuple>

#include "report/json.hpp"

namespace tutti {
namespace {

auto treatment_of(const CallRow& row) {
  return std::tie(row.collective, row.algorithm, row.parameters, row.transport, row.reason);
}

std::uint64_t count_calls(const RunReport& report, bool passed) {
  std::uint64_t count = 0;
  for (const CallRow& row : report.calls) {
    count += (row.algorithm == "host") == passed ? row.count : 0;
  }
  return count;
}

Json json_of(const CallRow& row) {
  return {{"collective", name_of(row.collective)},
          {"algorithm", row.algorithm},
          {"parameters", row.parameters},
          {"transport", row.transport},
          {"min_bytes", row.min_bytes},
          {"max_bytes", row.max_bytes},
          {"count", row.count},
          {"seconds", row.seconds},
          {"reason", row.reason}};
}

CallRow call_row_from(const JsonInput& row) {
  CallRow call;
  call.collective = parse_collective(json_field<std::string>(row, "collective"));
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

}  // namespace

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
}

std::uint64_t RunReport::calls_served() const { return count_calls(*this, false); }
std::uint64_t RunReport::calls_passed() const { return count_calls(*this, true); }

std::string to_json(const RunReport& report) {
  std::vector<CallRow> rows = report.calls;
  std::ranges::stable_sort(rows, {}, [](const CallRow& row) {
    return std::pair{row.collective, row.min_bytes};
  });
  Json calls = Json::array();
  for (const CallRow& row : rows) {
    calls.push_back(json_of(row));
  }
  return json_text({{"host_mpi", report.host_mpi},
                    {"ranks", report.ranks},
                    {"hosts", report.hosts},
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
  return report;
}

std::string describe_job(int ranks, int hosts, std::string_view host_mpi) {
  return fmt::format("{} on {}{}{}", counted(static_cast<std::uint64_t>(ranks), "rank"),
                     counted(static_cast<std::uint64_t>(hosts), "host"),
                     host_mpi.empty() ? "" : ", ", host_mpi);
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
    table.rows.push_back({std::string{name_of(row.collective)},
                          row.algorithm + (row.parameters.empty() ? "" : ":") + row.parameters,
                          row.transport, format_size_range(row.min_bytes, row.max_bytes),
                          std::to_string(row.count), format_seconds(row.seconds), row.reason});
  }
  return table;
}

std::string summary_of(const RunReport& report) {
  const std::uint64_t served = report.calls_served();
  const std::uint64_t all = served + report.calls_passed();
  std::string text =
      fmt::format("Tutti served {} of {} ({}): {}\n", served, counted(all, "collective call"),
                  format_share(served, all),
                  printable(describe_job(report.ranks, report.hosts, report.host_mpi)));
  if (!report.calls.empty()) {
    text += terminal_text(table_of(report));
  }
  for (const std::string& note : report.notes) {
    text += fmt::format("note: {}\n", printable(note));
  }
  return text;
}

void deliver(const RunReport& report, const std::string& destination) {
  if (destination != "-") {
    try {
      write_file(destination, to_json(report));
      return;
    } catch (const InputError& error) {
      warn(fmt::format("TUTTI_REPORT: {}; here is the report's summary instead", error.what()));
    }
  }
  std::fputs(summary_of(report).c_str(), stderr);
}

}  // namespace tutti
