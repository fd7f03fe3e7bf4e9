// Whole files. Each function throws an InputError that names the path and the cause.
#pragma once

#include <string>
#include <string_view>

namespace tutti {

/// Refuses what is far larger than any file of ours.
std::string read_file(const std::string& path);

void write_file(const std::string& path, std::string_view text);

/// Leaves the file, or its absence, as it was.
void check_writable(const std::string& path);

}  // namespace tutti
