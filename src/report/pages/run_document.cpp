#include <fmt/format.h>

#include "report/pages/algorithm_map.hpp"
#include "report/pages/document.hpp"
#include "report/run_report.hpp"

namespace tutti {
namespace {

TextTable totals_of(const RunReport& report, double all_seconds) {
  TextTable table{.columns = {{"collective"},
                              {"calls", true},
                              {"served", true},
                              {"time", true},
                              {"share of the time", true},
                              {"a call", true}}};
  for (const Collective collective : all_collectives) {
    RunReport part;
    double seconds = 0;
    for (const CallRow& row : report.calls) {
      if (row.collective == collective) {
        part.calls.push_back(row);
        seconds += row.seconds;
      }
    }
    if (const std::uint64_t calls = part.calls_served() + part.calls_passed(); calls > 0) {
      table.rows.push_back({std::string{name_of(collective)}, std::to_string(calls),
                            format_share(part.calls_served(), calls), format_seconds(seconds),
                            fmt::format("{:.1f}%", seconds > 0 ? 100 * seconds / all_seconds : 0),
                            format_seconds(seconds / static_cast<double>(calls))});
    }
  }
  return table;
}

}  // namespace

Document document_of(const RunReport& report) {
  AlgorithmMap map("What ran, by size");
  double seconds = 0;
  for (const CallRow& row : report.calls) {
    if (row.collective != Collective::barrier) {
      map.add(std::string{name_of(row.collective)}, row.min_bytes, row.max_bytes, row.algorithm);
    }
    seconds += row.seconds;
  }
  const std::uint64_t calls = report.calls_served() + report.calls_passed();
  Document document{
      .kind = "Run report",
      .conditions = describe_job(report.ranks, report.hosts, report.host_mpi),
      .headlines = {{format_share(report.calls_served(), calls), "of the calls served by Tutti"},
                    {std::to_string(report.calls_served()), "calls served, over all ranks"},
                    {std::to_string(report.calls_passed()), "calls passed to the host MPI"},
                    {format_seconds(seconds), "in collectives, over all ranks"}},
      .warnings = report.notes};
  if (calls > 0) {
    document.sections = {{.title = "Collectives", .table = totals_of(report, seconds)},
                         {.title = "Choices and their reasons", .table = table_of(report)}};
  }
  if (calls > 0 && !map.is_empty()) {
    Palette palette;
    document.sections.insert(document.sections.begin() + 1,
                             {.title = "Algorithms", .figures = {map.svg(palette)}});
  }
  return document;
}

}  // namespace tutti
