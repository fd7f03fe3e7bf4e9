#include "report/display.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/text.hpp"

namespace tutti {

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  std::string shown;
  for (std::size_t index = 1; index + 1 < quoted.size(); ++index) {
    // Quotes and backslashes are harmless, and easier to read as they were.
    if (quoted[index] == '\\' && (quoted[index + 1] == '\\' || quoted[index + 1] == '"')) {
      ++index;
    }
    shown += quoted[index];
  }
  return shown;
}

std::string markup_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view{"&<>\"'"}.find(letter) == std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return escaped;
}

std::string format_seconds(double seconds) {
  constexpr std::array<std::pair<double, std::string_view>, 4> units = {
      {{1e-12, "ps"}, {1e-9, "ns"}, {1e-6, "us"}, {1e-3, "ms"}}};
  constexpr double rounds_to_thousand = 999.5;
  for (const auto& [unit, name] : units) {
    if (seconds != 0 && std::abs(seconds) < rounds_to_thousand * unit) {
      return fmt::format("{:.3g} {}", seconds / unit, name);
    }
  }
  return std::abs(seconds) < rounds_to_thousand ? fmt::format("{:.3g} s", seconds)
                                                : fmt::format("{:.0f} s", seconds);
}

std::string format_size_range(std::uint64_t least_bytes, std::uint64_t most_bytes) {
  if (least_bytes == most_bytes) {
    return format_size(least_bytes);
  }
  return fmt::format("{} - {}", format_size(least_bytes), format_size(most_bytes));
}

std::string format_share(std::uint64_t part, std::uint64_t whole) {
  if (part == 0 || part >= whole) {
    return part == 0 ? "0%" : "100%";
  }
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return fmt::format("{:.1f}%", std::clamp(percent, 0.1, 99.9));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string terminal_text(const TextTable& table) {
  std::vector<std::vector<std::string>> lines(1);
  for (const TextTable::Column& column : table.columns) {
    lines[0].push_back(column.heading);
  }
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());

  std::vector<std::size_t> widths(table.columns.size());
  for (std::vector<std::string>& cells : lines) {
    cells.resize(widths.size());
    for (std::size_t column = 0; column < widths.size(); ++column) {
      cells[column] = printable(cells[column]);
      widths[column] = std::max(widths[column], cells[column].size());
    }
  }

  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      line += table.columns[column].is_numeric
                  ? fmt::format("{:>{}}  ", cells[column], widths[column])
                  : fmt::format("{:<{}}  ", cells[column], widths[column]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace tutti
