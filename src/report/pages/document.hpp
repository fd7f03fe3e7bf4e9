// What there is to say about one file, apart from how it is shown. Only figures hold markup.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/display.hpp"
#include "report/run_report.hpp"

namespace tutti {

struct BenchResult;
struct Table;

struct Section {
  std::string title;
  std::vector<std::string> sentences;
  std::vector<std::string> figures;  ///< SVG.
  TextTable table;
};

struct Document {
  struct Headline {
    std::string value;
    std::string label;
  };
  std::string kind;
  std::string file;
  std::string conditions;
  std::string verdict;  ///< What the reader is to see first, if anything.
  std::vector<Headline> headlines;
  std::vector<std::string> warnings;
  std::vector<Section> sections;
  std::optional<RunReport> run;  ///< What it was made from, if that was a run report.
};

Document document_of(const RunReport& report);
Document document_of(const BenchResult& result);
Document document_of(const Table& table);

/// Run B against run A; both are documents of run reports.
Document comparison_of(const Document& a, const Document& b);

/// Sums the run reports in a folder and below it. It names the .json files that it cannot read.
Document document_of_folder(const std::string& path);

/// Tells the kinds of file apart by their content. Throws an InputError that names the file.
Document read_document(const std::string& path);

std::string terminal_text(const Document& document);

/// It needs no other file, no script and no network.
std::string html_page(const std::vector<Document>& documents);

}  // namespace tutti
