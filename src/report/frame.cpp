#include "report/frame.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace tutti {

std::string describe(const CodeFrame& frame) {
  const auto last_part = [](const std::filesystem::path& path) { return path.filename().string(); };
  std::string place = frame.line > 0
                          ? fmt::format("{}:{}", last_part(frame.file), frame.line)
                          : fmt::format("{}+{:#x}", last_part(frame.module), frame.offset);
  if (frame.function.empty()) {
    return place;
  }
  // C++'s names can fill pages.
  constexpr std::size_t longest_name = 60;
  const std::string_view function = frame.function;
  const bool is_long = function.size() > longest_name;
  return fmt::format("{}{} ({})", function.substr(0, longest_name), is_long ? "..." : "", place);
}

}  // namespace tutti
