// What the JSON files share. The library is heavy: include this in few sources, and in no header.
#pragma once

#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <type_traits>

#include "common/text.hpp"

namespace tutti {

using Json = nlohmann::ordered_json;
/// Reading into ordered objects copies them by recursion, which deep nesting would overflow.
using JsonInput = nlohmann::json;

/// Bytes that are not UTF-8, as a host's or a file's name may hold, become U+FFFD.
inline std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

inline JsonInput parse_json(std::string_view text) {
  try {
    return JsonInput::parse(text);
  } catch (const JsonInput::exception& error) {
    const std::string_view message = error.what();
    throw InputError{fmt::format("not valid JSON: {}", message.substr(message.find("] ") + 2))};
  }
}

inline const JsonInput& json_list(const JsonInput& object, const char* key) {
  if (!object.contains(key) || !object[key].is_array()) {
    throw InputError{fmt::format("\"{}\" must be a list", key)};
  }
  return object[key];
}

/// Text, a flag, or a number that is not negative. Throws an InputError that names the key.
template <typename Value>
Value json_field(const JsonInput& object, const char* key) {
  if (!object.contains(key)) {
    throw InputError{fmt::format("\"{}\" is missing", key)};
  }
  const JsonInput& value = object[key];
  const auto demand = [&](bool holds, std::string_view kind) {
    if (!holds) {
      throw InputError{fmt::format("\"{}\" must be {}", key, kind)};
    }
  };
  if constexpr (std::is_same_v<Value, std::string>) {
    demand(value.is_string(), "text");
  } else if constexpr (std::is_same_v<Value, bool>) {
    demand(value.is_boolean(), "true or false");
  } else if constexpr (std::is_integral_v<Value>) {
    constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<Value>::max());
    demand(value.is_number_unsigned() && value.get<std::uint64_t>() <= most, "a count");
  } else {
    demand(value.is_number() && value.get<double>() >= 0, "a number that is not negative");
  }
  return value.get<Value>();
}

template <typename Value>
void read_json_if_present(const JsonInput& object, const char* key, Value& value) {
  if (object.contains(key)) {
    value = json_field<Value>(object, key);
  }
}

/// Reads each object of the list `key`; an error gets the object's place.
template <typename Read>
void read_json_list(const JsonInput& object, const char* key, Read&& read) {
  const JsonInput& list = json_list(object, key);
  for (std::size_t index = 0; index < list.size(); ++index) {
    try {
      read(list[index]);
    } catch (const InputError& error) {
      throw InputError{fmt::format("{}[{}]: {}", key, index, error.what())};
    }
  }
}

}  // namespace tutti
