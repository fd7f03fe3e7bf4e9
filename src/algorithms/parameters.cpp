#include "algorithms/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "common/text.hpp"

namespace tutti {
namespace {

constexpr std::array<std::string_view, key_count> key_names = {
    "across",   "form", "radix",   "ports",  "latency", "levels",
    "barriers", "fold", "leaders", "copies", "segment", "window"};

std::vector<Parameter> with_common(std::span<const Parameter> own) {
  std::vector<Parameter> all(own.begin(), own.end());
  all.push_back({Key::copies, 1, 2});
  all.push_back({Key::segment, 1, 1 << 30});
  all.push_back({Key::window, 1, largest_window});
  return all;
}

std::int64_t parse_value(std::string_view text, const Parameter& parameter) {
  if (!parameter.names.empty()) {
    return static_cast<std::int64_t>(
        parse_name(text, parameter.names, fmt::format("value of {}", name_of(parameter.key))));
  }
  std::int64_t value = -1;
  try {
    value = static_cast<std::int64_t>(parse_size(text));
  } catch (const InputError&) {
    if (parameter.key == Key::segment) {
      throw;
    }
  }
  if (value < parameter.least || value > parameter.most) {
    throw InputError{fmt::format("{} cannot be {:?}; use a whole number from {} to {}",
                                 name_of(parameter.key), text, parameter.least, parameter.most)};
  }
  return value;
}

}  // namespace

std::string_view name_of(Key key) { return key_names[static_cast<std::size_t>(key)]; }

Parameters Parameters::with(const Parameters& overrides) const {
  Parameters merged = *this;
  for (std::size_t index = 0; index < key_count; ++index) {
    if (overrides.values_[index] != unset) {
      merged.values_[index] = overrides.values_[index];
    }
  }
  return merged;
}

Parameters parse_parameters(std::string_view text, std::span<const Parameter> own) {
  const std::vector<Parameter> known = with_common(own);
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const Parameter& parameter : known) {
    names.push_back(name_of(parameter.key));
  }
  Parameters values;
  for (const std::string_view assignment : split(text, ":")) {
    const std::vector<std::string_view> sides = split(assignment, "=");
    if (sides.size() != 2) {
      throw InputError{fmt::format("{:?} is not PARAMETER=VALUE; the parameters are: {}",
                                   assignment, fmt::join(names, ", "))};
    }
    const Parameter& parameter = known[parse_name(sides[0], names, "parameter")];
    values.set(parameter.key, parse_value(sides[1], parameter));
  }
  return values;
}

std::string format_parameters(const Parameters& values, std::span<const Parameter> own) {
  std::vector<std::string> assignments;
  for (const Parameter& parameter : with_common(own)) {
    if (values.has(parameter.key)) {
      const int value = values.get(parameter.key);
      assignments.push_back(fmt::format(
          "{}={}", name_of(parameter.key),
          parameter.names.empty() ? std::to_string(value)
                                  : std::string{parameter.names[static_cast<std::size_t>(value)]}));
    }
  }
  return fmt::to_string(fmt::join(assignments, ":"));
}

}  // namespace tutti
