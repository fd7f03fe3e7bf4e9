// Replaces a file in one step, so that an interrupted run leaves the old one whole.
#pragma once

#include <string>
#include <string_view>

namespace tutti::calibrate {

/// Throws an InputError with the path and the cause. Leaves nothing behind.
void check_replaceable(const std::string& path);

/// A link is followed, and the old file's permissions are kept. Throws InputError.
void replace_file(const std::string& path, std::string_view text);

}  // namespace tutti::calibrate
