#include "report/pages/document.hpp"

#include <filesystem>

#include "report/bench_result.hpp"
#include "report/files.hpp"
#include "report/json.hpp"
#include "report/run_report.hpp"
#include "select/table.hpp"

namespace tutti {
namespace {

constexpr std::string_view kinds =
    "a run report (TUTTI_REPORT), a benchmark result (tutti-bench --json) or a tuning table";

Document json_document(std::string_view text) {
  const JsonInput file = parse_json(text);
  if (file.contains("results")) {
    return document_of(bench_result_from_json(text));
  }
  if (file.contains("calls")) {
    return document_of(run_report_from_json(text));
  }
  throw InputError{fmt::format("this JSON is not {}", kinds)};
}

std::string_view content_of(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return trimmed(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
}

Document parse_document(const std::string& text, const std::string& path) {
  const std::string_view content = content_of(text);
  if (content.empty()) {
    throw InputError{fmt::format("{} is empty; give {}", path, kinds)};
  }
  const bool is_json = content.starts_with('{') || path.ends_with(".json");
  try {
    return is_json ? json_document(text) : document_of(parse_table(text, path));
  } catch (const InputError& error) {
    if (is_json) {
      throw InputError{fmt::format("{}: {}", path, error.what())};
    }
    throw InputError{path.ends_with(".toml")
                         ? error.what()
                         : fmt::format("{} (read as a table; give {})", error.what(), kinds)};
  }
}

}  // namespace

Document read_document(const std::string& path) {
  try {
    std::error_code absent;
    Document document = std::filesystem::is_directory(path, absent)
                            ? document_of_folder(path)
                            : parse_document(read_file(path), path);
    document.file = path;
    return document;
  } catch (const InputError& error) {
    throw InputError{printable(error.what())};
  }
}

std::string terminal_text(const Document& document) {
  std::string text;
  const auto add_line = [&](const std::string& line) { text += printable(line) + '\n'; };
  add_line(fmt::format("{}: {}", document.kind, document.file));
  add_line(document.conditions);
  if (!document.verdict.empty()) {
    add_line(document.verdict);
  }
  for (const Document::Headline& headline : document.headlines) {
    add_line(fmt::format("  {:>9}  {}", headline.value, headline.label));
  }
  for (const std::string& warning : document.warnings) {
    add_line("note: " + warning);
  }
  for (const Section& section : document.sections) {
    if (section.table.rows.empty() && section.sentences.empty()) {
      continue;
    }
    text += '\n';
    add_line(section.title);
    for (const std::string& sentence : section.sentences) {
      add_line(sentence);
    }
    text += section.table.rows.empty() ? "" : terminal_text(section.table);
  }
  return text;
}

}  // namespace tutti
