#include "common/collective.hpp"

#include <string>

#include "common/text.hpp"

namespace tutti {
namespace {

std::string_view without_mpi_prefix(std::string_view name) {
  constexpr std::string_view prefix = "mpi_";
  name = trimmed(name);
  return name.substr(same_name(name.substr(0, prefix.size()), prefix) ? prefix.size() : 0);
}

}  // namespace

std::string_view name_of(Collective collective, CallForm form) {
  return call_name(index_of(collective, form));
}

std::string_view call_name(std::size_t index) {
  if (index < names_per_form) {
    return collective_names[index];
  }
  // Never destroyed: a program may make its last calls in an exit handler.
  static const auto& later_forms = *[] {
    auto* all = new std::vector<std::string>;
    for (const std::string_view name : collective_names) {
      all->push_back(std::string{"i"}.append(name));
    }
    for (const std::string_view name : collective_names) {
      all->push_back(std::string{name}.append("_init"));
    }
    return all;
  }();
  return later_forms[index - names_per_form];
}

std::optional<std::size_t> find_call_name(std::string_view name) {
  for (std::size_t index = 0; index < call_name_count; ++index) {
    if (same_name(without_mpi_prefix(name), call_name(index))) {
      return index;
    }
  }
  return std::nullopt;
}

Collective parse_collective(std::string_view name) {
  return all_collectives[parse_name(
      without_mpi_prefix(name), std::span{collective_names}.first(collective_count), "collective")];
}

}  // namespace tutti
