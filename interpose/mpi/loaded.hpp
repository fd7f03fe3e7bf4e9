#pragma once

#include <link.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace tutti::mpi {

/// Whether the file name of a loaded library starts with one of these.
inline bool has_loaded(std::initializer_list<const char*> prefixes) {
  const auto matches = [](dl_phdr_info* library, std::size_t, void* wanted) -> int {
    std::string_view name = library->dlpi_name;
    name.remove_prefix(name.rfind('/') + 1);
    return std::ranges::any_of(*static_cast<decltype(prefixes)*>(wanted),
                               [name](const char* prefix) { return name.starts_with(prefix); });
  };
  return dl_iterate_phdr(matches, &prefixes) != 0;
}

}  // namespace tutti::mpi
