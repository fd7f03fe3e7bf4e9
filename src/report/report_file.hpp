#pragma once

#include <string>
#include <vector>

#include "report/run_report.hpp"

namespace tutti {

/// Where one job's report goes, as TUTTI_REPORT has it: "-", a file, or a folder.
///
/// In a name, %j is the batch job's id (outside one, the process's), %p the process's id, %u the
/// user, %h the host, and %% a %. A job that names a folder, or has %j in the name, takes a name
/// that no file has yet, since a batch job may have several steps.
class ReportFile {
 public:
  explicit ReportFile(std::string pattern) : pattern_(std::move(pattern)) {}

  /// Writes the JSON in place of what it has written before; or else says why not, and prints the
  /// summary. A partial report fails silently, and goes to no stream: the final one will speak. It
  /// fills in `program`, `user`, `date` and `version`.
  void deliver(RunReport report);

 private:
  std::string pattern_;
  std::string path_;
};

/// A pattern for the same place once the program has changed its directory. "" and "-" stay.
std::string absolute_pattern(const std::string& pattern);

/// From a process's arguments: the name of its program, or of the script that its interpreter runs.
std::string program_name_in(const std::vector<std::string>& arguments);

}  // namespace tutti
