#include "calibrate/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "common/text.hpp"
#include "report/files.hpp"

namespace tutti::calibrate {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, std::string_view cause) {
  throw InputError{fmt::format("cannot write the table {}: {}", path, cause)};
}

fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) {
    fail(path, error.message());
  }
  if (fs::exists(target, error) && !fs::is_regular_file(target, error)) {
    fail(path, fs::is_directory(target, error) ? "it is a directory" : "it is not a regular file");
  }
  return target;
}

/// In the same folder, since only there is renaming one step.
std::string draft_of(const fs::path& target) {
  return fmt::format("{}.{}.tmp", target.string(), getpid());
}

void flush_to_disk(const std::string& path) {
  if (const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
    fsync(file);
    close(file);
  }
}

}  // namespace

void check_replaceable(const std::string& path) {
  const fs::path target = target_of(path);
  if (access(target.parent_path().c_str(), W_OK | X_OK) != 0) {
    fail(path, fmt::format("{}: {}", target.parent_path().string(),
                           std::generic_category().message(errno)));
  }
  check_writable(target);
  check_writable(draft_of(target));
}

void replace_file(const std::string& path, std::string_view text) {
  const fs::path target = target_of(path);
  const std::string draft = draft_of(target);
  std::error_code error;
  try {
    write_file(draft, text);
    if (const fs::file_status old = fs::status(target, error); !error) {
      fs::permissions(draft, old.permissions(), error);
    }
    flush_to_disk(draft);
    fs::rename(draft, target, error);
    if (error) {
      fail(path, error.message());
    }
  } catch (const InputError&) {
    fs::remove(draft, error);
    throw;
  }
}

}  // namespace tutti::calibrate
