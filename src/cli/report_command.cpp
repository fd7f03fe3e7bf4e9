// `tutti report`: a run report, a table or a benchmark result, for people.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <memory>

#include "cli/commands.hpp"
#include "common/text.hpp"
#include "report/files.hpp"
#include "report/pages/document.hpp"

namespace tutti::cli {
namespace {

struct ReportOptions {
  std::vector<std::string> files;
  std::string html_file;
};

void show(const ReportOptions& options, bool wants_page) {
  std::vector<Document> documents;
  for (const std::string& file : options.files) {
    documents.push_back(read_document(file));
    if (std::error_code absent; std::filesystem::equivalent(file, options.html_file, absent)) {
      throw InputError{
          fmt::format("the page would overwrite {}; give --html another name", printable(file))};
    }
  }
  if (documents.size() == 2 && documents[0].run && documents[1].run) {
    // Where the reader looks first: at the top of a page, and at the bottom of a terminal.
    documents.insert(wants_page ? documents.begin() : documents.end(),
                     comparison_of(documents[0], documents[1]));
  }
  if (wants_page) {
    write_file(options.html_file, html_page(documents));
    return;
  }
  for (const Document& document : documents) {
    fmt::print("{}{}", &document == documents.data() ? "" : "\n\n", terminal_text(document));
  }
}

}  // namespace

void add_report_command(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App* command =
      app.add_subcommand("report", "Show run reports, tuning tables and benchmark results");
  command
      ->add_option("FILE", options->files,
                   "From TUTTI_REPORT, tutti-calibrate or tutti-bench --json; two run reports are "
                   "compared, and a folder of them is summed")
      ->required();
  const CLI::Option* html =
      command->add_option("--html", options->html_file, "Write one self-contained page with plots")
          ->type_name("OUT");
  command->callback([options, html] { show(*options, html->count() > 0); });
}

}  // namespace tutti::cli
