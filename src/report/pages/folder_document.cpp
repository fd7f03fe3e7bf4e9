// Many jobs' reports, summed by program and user.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include "common/text.hpp"
#include "report/files.hpp"
#include "report/pages/document.hpp"
#include "report/run_summary.hpp"

namespace tutti {
namespace {

/// Its times are sums over the ranks.
struct Usage {
  std::uint64_t jobs = 0;
  std::map<std::string_view, std::uint64_t> verdicts;
  double seconds = 0;
  double collective_seconds = 0;
  double waiting_seconds = 0;
  double saved_seconds = 0;

  void add(const RunReport& report) {
    ++jobs;
    ++verdicts[report.verdict()];
    seconds += report.ranks * report.job_seconds;
    collective_seconds += report.ranks * report.collective_seconds;
    waiting_seconds += report.ranks * report.waiting_seconds;
    saved_seconds += report.ranks * report.saved_seconds.value_or(0);
  }
};

std::string format_rank_hours(double seconds) {
  const double hours = seconds / 3600;
  return std::abs(hours) < 100 ? fmt::format("{:.3g}", hours) : fmt::format("{:.0f}", hours);
}

Section section_of(std::string title, std::string heading,
                   const std::map<std::string, Usage>& by_name) {
  Section section{.title = std::move(title),
                  .table = {.columns = {{std::move(heading)},
                                        {"jobs", true},
                                        {"rank-hours", true},
                                        {"in collectives", true},
                                        {"waiting there", true},
                                        {"saved", true},
                                        {"verdicts"}}}};
  std::vector<std::pair<std::string, Usage>> sorted{by_name.begin(), by_name.end()};
  std::ranges::stable_sort(sorted, std::greater{},
                           [](const auto& named) { return named.second.seconds; });
  for (const auto& [name, usage] : sorted) {
    std::vector<std::string> verdicts;
    for (const auto& [verdict, jobs] : usage.verdicts) {
      verdicts.push_back(fmt::format("{} {}", jobs, verdict));
    }
    section.table.rows.push_back(
        {name.empty() ? "(not recorded)" : name, std::to_string(usage.jobs),
         format_rank_hours(usage.seconds), share_of(usage.collective_seconds, usage.seconds),
         share_of(usage.waiting_seconds, usage.seconds),
         share_of(usage.saved_seconds, usage.seconds + usage.saved_seconds),
         fmt::to_string(fmt::join(verdicts, ", "))});
  }
  return section;
}

/// A folder that cannot be read adds a warning, as other users' may be closed.
void list_json_files(const std::filesystem::path& folder, std::vector<std::string>& files,
                     std::vector<std::string>& warnings) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}; entry != decltype(entry){};
       entry.increment(error)) {
    if (std::error_code gone; entry->is_directory(gone) && !entry->is_symlink(gone)) {
      list_json_files(entry->path(), files, warnings);
    } else if (entry->is_regular_file(gone) && entry->path().extension() == ".json") {
      files.push_back(entry->path());
    }
  }
  if (error) {
    warnings.push_back(fmt::format("left out {}: {}", folder.string(), error.message()));
  }
}

}  // namespace

Document document_of_folder(const std::string& path) {
  Document document{.kind = "Run reports"};
  std::vector<std::string> files;
  list_json_files(path, files, document.warnings);
  std::ranges::sort(files);
  Usage all;
  std::map<std::string, Usage> by_program;
  std::map<std::string, Usage> by_user;
  for (const std::string& file : files) {
    try {
      const RunReport report = run_report_from_json(read_file(file));
      all.add(report);
      by_program[report.program].add(report);
      by_user[report.user].add(report);
    } catch (const InputError& error) {
      document.warnings.push_back(fmt::format("left out {}: {}", file, error.what()));
    }
  }
  if (all.jobs == 0) {
    throw InputError{fmt::format("the folder {} has no run report{}", path,
                                 document.warnings.empty() ? " whose name ends in .json"
                                                           : "; " + document.warnings.front())};
  }
  document.conditions =
      fmt::format("{} of {} and {}", counted(all.jobs, "job"),
                  counted(by_program.size(), "program"), counted(by_user.size(), "user"));
  document.headlines = {
      {format_rank_hours(all.seconds), "rank-hours"},
      {share_of(all.collective_seconds, all.seconds), "of them in collectives"},
      {format_rank_hours(all.saved_seconds), "rank-hours saved, as the jobs estimate it"}};
  document.sections = {section_of("By program", "program", by_program),
                       section_of("By user", "user", by_user)};
  return document;
}

}  // namespace tutti
