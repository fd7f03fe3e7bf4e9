#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/pages/document.hpp"

namespace tutti {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { margin: 0; background: #f3f4f7; color: #16191f; font: 15px/1.5 system-ui, sans-serif; }
body > header { background: #12263a; color: #fff; padding: 14px 0; }
body > header div, main { max-width: 1240px; margin: auto; padding: 0 24px; }
body > header b { font-size: 20px; letter-spacing: .04em; margin-right: 24px; }
body > header a { color: #b9d7ee; margin-right: 16px; text-decoration: none; }
article { margin: 32px 0 56px; }
h1 { font-size: 27px; margin: 0; }
h1 small { font-size: 17px; font-weight: 400; color: #596173; margin-left: 8px; }
h2 { font-size: 18px; margin: 0 0 4px; }
h1, p, a, li { overflow-wrap: anywhere; }
p { margin: 4px 0; color: #4a5263; }
section, .headlines div { background: #fff; border: 1px solid #dfe2e8; border-radius: 10px; }
section { padding: 20px 24px; margin-top: 18px; }
.headlines { display: flex; flex-wrap: wrap; gap: 14px; margin-top: 18px; }
.headlines div { flex: 1 1 170px; padding: 14px 20px; color: #596173; }
.headlines b { display: block; font-size: 29px; line-height: 1.25; color: #0064a0; }
.verdict { background: #12263a; color: #fff; border-radius: 10px; font-size: 18px; margin-top: 18px;
  padding: 16px 24px; }
.warnings { background: #fff7e3; border: 1px solid #ecd393; border-radius: 10px; margin: 18px 0 0;
  padding: 12px 24px 12px 40px; }
.figures { display: grid; gap: 8px 20px; margin-top: 10px; align-items: start;
  grid-template-columns: repeat(auto-fill, minmax(min(480px, 100%), 1fr)); }
.figures svg { width: 100%; height: auto; }
.figures svg.map { grid-column: 1 / -1; }
.rows { overflow-x: auto; margin-top: 10px; }
summary { cursor: pointer; color: #0064a0; margin-top: 8px; }
table { border-collapse: collapse; width: 100%; font-size: 13.5px; }
th { color: #596173; font-weight: 600; border-bottom: 2px solid #dfe2e8; }
th, td { padding: 5px 10px; text-align: left; white-space: nowrap; vertical-align: top; }
td { border-bottom: 1px solid #edeff3; }
td:last-child { white-space: normal; }
tbody tr:hover { background: #f2f7fb; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
@media print { body { background: #fff; } svg { break-inside: avoid; } }
</style>
)";

std::string element(std::string_view name, std::string_view text,
                    std::string_view attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", name, attributes, markup_text(text));
}

std::string html_of(const TextTable& table) {
  const auto cell = [&](std::string_view name, std::size_t column, std::string_view text) {
    return element(name, text, table.columns[column].is_numeric ? R"( class="number")" : "");
  };
  std::string html = R"(<div class="rows"><table><thead><tr>)";
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    html += cell("th", column, table.columns[column].heading);
  }
  html += "</tr></thead><tbody>\n";
  for (const std::vector<std::string>& row : table.rows) {
    html += "<tr>";
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      html += cell("td", column, column < row.size() ? row[column] : "");
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string html_of(const Section& section) {
  constexpr std::size_t most_open_rows = 8;
  std::string html = "<section>" + element("h2", section.title);
  for (const std::string& sentence : section.sentences) {
    html += element("p", sentence);
  }
  if (!section.figures.empty()) {
    html += fmt::format(R"(<div class="figures">{}</div>)", fmt::join(section.figures, ""));
  }
  const std::size_t rows = section.table.rows.size();
  if (rows > most_open_rows && !section.figures.empty()) {
    html += fmt::format("<details><summary>The numbers ({} rows)</summary>{}</details>", rows,
                        html_of(section.table));
  } else if (rows > 0) {
    html += html_of(section.table);
  }
  return html + "</section>\n";
}

std::string html_of(const Document& document) {
  std::string html = fmt::format(
      R"(<h1>{} {}</h1>{}{}<div class="headlines">)", markup_text(document.kind),
      element("small", document.file), element("p", document.conditions),
      document.verdict.empty() ? "" : element("p", document.verdict, R"( class="verdict")"));
  for (const Document::Headline& headline : document.headlines) {
    html +=
        fmt::format("<div>{}{}</div>", element("b", headline.value), markup_text(headline.label));
  }
  html += "</div>\n";
  std::string warnings;
  for (const std::string& warning : document.warnings) {
    warnings += element("li", warning);
  }
  html += warnings.empty() ? "" : fmt::format(R"(<ul class="warnings">{}</ul>)", warnings);
  for (const Section& section : document.sections) {
    html += html_of(section);
  }
  return html;
}

}  // namespace

std::string html_page(const std::vector<Document>& documents) {
  std::string links;
  std::string articles;
  for (std::size_t index = 0; index < documents.size(); ++index) {
    links += element("a", documents[index].file, fmt::format(R"( href="#file{}")", index)) + ' ';
    articles +=
        fmt::format("<article id=\"file{}\">{}</article>\n", index, html_of(documents[index]));
  }
  const bool is_single = documents.size() == 1;
  return fmt::format(
      "{}{}\n<header><div><b>Tutti</b> {}</div></header>\n<main>\n{}</main>\n</html>\n", head,
      element("title", is_single ? "Tutti: " + documents[0].file : "Tutti"), is_single ? "" : links,
      articles);
}

}  // namespace tutti
