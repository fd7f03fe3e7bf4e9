#include "common/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

namespace tutti {
namespace {

constexpr std::array<std::string_view, 5> unit_prefixes = {"", "K", "M", "G", "T"};

// Not std::tolower: the program that we live in may have set any locale.
char folded(char letter) {
  if (letter >= 'A' && letter <= 'Z') {
    return static_cast<char>(letter - 'A' + 'a');
  }
  return letter == '_' ? '-' : letter;
}

bool is_unit(std::string_view text, std::string_view prefix) {
  const auto ends_with = [&](std::string_view suffix) {
    return same_name(text, fmt::format("{}{}", prefix, suffix));
  };
  return ends_with("") || ends_with("B") || ends_with(prefix.empty() ? "bytes" : "iB");
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(space)));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.size(), text.find_first_of(separators));
    if (const std::string_view piece = trimmed(text.substr(0, end)); !piece.empty()) {
      pieces.push_back(piece);
    }
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  return pieces;
}

bool same_name(std::string_view left, std::string_view right) {
  return std::ranges::equal(trimmed(left), trimmed(right), {}, folded, folded);
}

std::size_t parse_name(std::string_view text, std::span<const std::string_view> names,
                       std::string_view what) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (same_name(text, names[index])) {
      return index;
    }
  }
  throw InputError{
      fmt::format("unknown {} {:?}; use one of: {}", what, text, fmt::join(names, ", "))};
}

std::uint64_t parse_size(std::string_view text) {
  text = trimmed(text);
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [unit, error] = std::from_chars(text.data(), end, number);
  // Text that was copied from a page may have a no-break space before its unit.
  constexpr std::string_view no_break_space = "\u00a0";
  const std::string_view rest{unit, end};
  const std::string_view unit_name =
      trimmed(rest.substr(rest.starts_with(no_break_space) ? no_break_space.size() : 0));
  for (std::size_t power = 0; error == std::errc{} && power < unit_prefixes.size(); ++power) {
    const double bytes = std::ldexp(number, static_cast<int>(10 * power));
    if (is_unit(unit_name, unit_prefixes[power]) && bytes >= 0 && bytes < 0x1p63 &&
        (power > 0 || bytes == std::floor(bytes))) {
      return static_cast<std::uint64_t>(bytes);
    }
  }
  throw InputError{fmt::format("{:?} is not a size; write it as 4096, 64k or 64 KiB", text)};
}

std::string format_size(std::uint64_t bytes) {
  std::size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power + 1 < unit_prefixes.size(); ++power) {
    bytes /= 1024;
  }
  return fmt::format("{} {}{}", bytes, unit_prefixes[power], power == 0 ? "B" : "iB");
}

// FNV-1a, as std::hash may differ between the builds on two hosts.
std::uint64_t hash_of_text(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return hash | 1;
}

void warn(std::string_view message) noexcept {
  std::fprintf(stderr, "tutti: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace tutti
