// For Tutti's own programs, which lie in PREFIX/bin or in a build tree.
#pragma once

#include <filesystem>
#include <string_view>

namespace tutti {

std::filesystem::path own_prefix();

/// `name` in the installation's folder for libraries, or else in `build_folder`, which is relative
/// to this program's. Empty if it is in neither.
std::filesystem::path own_library(const std::filesystem::path& name, std::string_view build_folder);

/// Loads a library for good, and gives the address of `symbol` unless that is null. Throws.
void* load_library(const std::filesystem::path& file, int flags, const char* symbol = nullptr);

}  // namespace tutti
