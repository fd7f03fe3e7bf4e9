#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tutti {

enum class Key : std::uint8_t {
  across,  ///< A composition's algorithm between hosts.
  form,    ///< One of an algorithm's named forms.
  radix,
  ports,
  latency,
  levels,
  barriers,
  fold,
  leaders,
  copies,   ///< For every entry: 1 lets ranks on a host read each other's buffers directly.
  segment,  ///< For every entry: the most bytes in a cell.
  window,   ///< For every entry: the most segments in flight.
};
inline constexpr std::size_t key_count = 12;

inline constexpr int largest_window = 8;

/// A parameter that an algorithm takes.
struct Parameter {
  Key key;
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::span<const std::string_view> names = {};  ///< If any, the values 0, 1, ... go by these.
};

/// Values for some of the keys.
class Parameters {
 public:
  Parameters() { values_.fill(unset); }
  Parameters(std::initializer_list<std::pair<Key, std::int64_t>> values) : Parameters() {
    for (const auto& [key, value] : values) {
      set(key, value);
    }
  }

  [[nodiscard]] bool has(Key key) const { return values_[static_cast<std::size_t>(key)] != unset; }
  [[nodiscard]] int get(Key key, int otherwise = 0) const {
    return has(key) ? values_[static_cast<std::size_t>(key)] : otherwise;
  }
  void set(Key key, std::int64_t value) {
    values_[static_cast<std::size_t>(key)] = static_cast<int>(value);
  }
  /// These values, but those of `overrides` where it has one.
  [[nodiscard]] Parameters with(const Parameters& overrides) const;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  friend auto operator<=>(const Parameters&, const Parameters&) = default;

 private:
  static constexpr int unset = -1;
  std::array<int, key_count> values_{};
};

/// Reads "radix=4:segment=64k", given an entry's own parameters. Throws InputError.
Parameters parse_parameters(std::string_view text, std::span<const Parameter> own);
std::string format_parameters(const Parameters& values, std::span<const Parameter> own);

std::string_view name_of(Key key);

}  // namespace tutti
