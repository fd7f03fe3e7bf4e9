// Typed access to TOML, with errors that name the file and line.
#pragma once

#include <fmt/format.h>
// Compiled in, since a program's own copy may have the same names in another version.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#include <toml++/toml.h>

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/text.hpp"

namespace tutti {

class TomlValue {
 public:
  TomlValue(const toml::node& node, std::string_view key, std::string_view file_name)
      : node_(&node), key_(key), file_name_(file_name) {}

  [[nodiscard]] int line() const {
    return std::max(1, static_cast<int>(node_->source().begin.line));
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError{fmt::format("{}:{}: {}", file_name_, line(), cause)};
  }

  /// A number counts as text too, so that 64 and "64" read alike.
  [[nodiscard]] std::string text() const {
    if (const auto* string = node_->as_string()) {
      return string->get();
    }
    if (const auto* integer = node_->as_integer()) {
      return fmt::to_string(integer->get());
    }
    if (const auto* real = node_->as_floating_point()) {
      return fmt::to_string(real->get());
    }
    fail(fmt::format("{} must be a number or text in quotes", key_));
  }

  /// What `parser` makes of the text. Its InputError gains the place.
  template <typename Parser>
  auto parsed(Parser&& parser) const {
    const std::string content = text();
    try {
      return parser(content);
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  [[nodiscard]] double number(double least = 0, double most = 1e9) const {
    const std::optional<double> value = parse_number(text());
    if (!value || *value < least || *value > most) {
      fail(fmt::format("{} cannot be {:?}; use a number from {} to {}", key_, text(), least, most));
    }
    return *value;
  }

  [[nodiscard]] int whole_number(int least) const {
    const double value = number(least);
    if (value != std::floor(value)) {
      fail(fmt::format("{} cannot be {}; use a whole number", key_, value));
    }
    return static_cast<int>(value);
  }

  /// An array's members, or else the value alone.
  [[nodiscard]] std::vector<TomlValue> items() const {
    const toml::array* array = node_->as_array();
    if (array == nullptr) {
      return {*this};
    }
    std::vector<TomlValue> members;
    for (const toml::node& member : *array) {
      members.emplace_back(member, key_, file_name_);
    }
    return members;
  }

  /// A table's keys and values.
  [[nodiscard]] std::vector<TomlValue> entries() const {
    const toml::table* table = node_->as_table();
    if (table == nullptr) {
      fail(fmt::format("{} must be a section, or {{KEY = VALUE, ...}}", key_));
    }
    std::vector<TomlValue> members;
    for (const auto& [key, value] : *table) {
      members.emplace_back(value, key.str(), file_name_);
    }
    return members;
  }

  [[nodiscard]] std::string_view key() const { return key_; }

 private:
  const toml::node* node_;
  std::string_view key_;
  std::string_view file_name_;
};

/// A table whose keys, in any letter case, must be among `keys`.
class TomlSection {
 public:
  TomlSection(const TomlValue& table, std::initializer_list<std::string_view> keys)
      : table_(table) {
    for (const TomlValue& entry : table.entries()) {
      try {
        values_.emplace(keys.begin()[parse_name(entry.key(), keys, "key")], entry);
      } catch (const InputError& error) {
        entry.fail(error.what());
      }
    }
  }

  [[nodiscard]] const TomlValue* find(std::string_view key) const {
    const auto [first, end] = values_.equal_range(key);
    if (std::distance(first, end) > 1) {
      std::next(first)->second.fail(fmt::format("{} is given twice", key));
    }
    return first == end ? nullptr : &first->second;
  }

  [[nodiscard]] const TomlValue& required(std::string_view key) const {
    const TomlValue* value = find(key);
    if (value == nullptr) {
      table_.fail(fmt::format("this {} has no {}", table_.key(), key));
    }
    return *value;
  }

  /// In the file's order, even where [[rule]] and [[Rule]] are mixed.
  [[nodiscard]] std::vector<TomlValue> items(std::string_view key) const {
    std::multimap<int, TomlValue> by_line;
    for (auto [entry, end] = values_.equal_range(key); entry != end; ++entry) {
      for (const TomlValue& item : entry->second.items()) {
        by_line.emplace(item.line(), item);
      }
    }
    std::vector<TomlValue> all;
    all.reserve(by_line.size());
    for (const auto& [line, item] : by_line) {
      all.push_back(item);
    }
    return all;
  }

  /// Sets `value` to the key's number times `unit`, if the key is there.
  void read(std::string_view key, double unit, double& value) const {
    if (const TomlValue* found = find(key)) {
      value = found->number() * unit;
    }
  }

 private:
  TomlValue table_;
  std::multimap<std::string_view, TomlValue> values_;
};

}  // namespace tutti
