// Names and sizes as people type them.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

/// A fault in what the user gave us. The message names the bad value and the way out.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string_view trimmed(std::string_view text);

/// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Equal but for letter case, surrounding space, and '-' against '_'.
bool same_name(std::string_view left, std::string_view right);

/// The index of `text` in `names`; throws an InputError that calls it a `what` and lists `names`.
std::size_t parse_name(std::string_view text, std::span<const std::string_view> names,
                       std::string_view what);

/// "4096", "64k", "64 KiB", "1.5 MB". Every unit is a power of 1024. Throws InputError.
std::uint64_t parse_size(std::string_view text);

/// The largest unit that is exact: "64 KiB", "1000 B". `parse_size` reads it back.
std::string format_size(std::uint64_t bytes);

/// Never 0, and the same on every host.
std::uint64_t hash_of_text(std::string_view text);

/// Writes "tutti: MESSAGE" to stderr in one piece, so that ranks' lines do not mingle.
void warn(std::string_view message) noexcept;

}  // namespace tutti
