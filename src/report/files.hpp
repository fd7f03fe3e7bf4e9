// Whole files. Each function throws an InputError that names the path and the cause.
#pragma once

#include <string>
#include <string_view>

namespace tutti {

/// Whether it is a device, a pipe or the like, where a second text cannot replace the first.
bool is_stream(const std::string& path);

/// Refuses what is far larger than any file of ours.
std::string read_file(const std::string& path);

/// Replaces a regular file in one step, so that a reader or an interrupted run finds a whole one. A
/// link is followed, and the old file's permissions are kept. A device, a pipe, and a file in a
/// folder that takes no new ones are written in place.
void write_file(const std::string& path, std::string_view text);

/// Leaves the file, or its absence, as it was.
void check_writable(const std::string& path);

}  // namespace tutti
