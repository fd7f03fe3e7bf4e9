// Text, numbers and tables as people read them, in any locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

/// Control characters and broken UTF-8 become visible escapes, so that they cannot steer a
/// terminal.
std::string printable(std::string_view text);

/// Printable, and safe within HTML or SVG text and quoted attributes.
std::string markup_text(std::string_view text);

/// Three digits and a unit: "120 ns", "1.5 ms".
std::string format_seconds(double seconds);

/// "64 KiB", or "8 B - 2 MiB".
std::string format_size_range(std::uint64_t least_bytes, std::uint64_t most_bytes);

/// "97.3%". Only all is "100%", and only none is "0%".
std::string format_share(std::uint64_t part, std::uint64_t whole);

/// "1 rank", "4 ranks".
std::string counted(std::uint64_t count, std::string_view noun);

/// Its text is raw: whatever shows it escapes it.
struct TextTable {
  struct Column {
    std::string heading;
    bool is_numeric = false;
  };
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

/// Aligned for a terminal.
std::string terminal_text(const TextTable& table);

}  // namespace tutti
