#include "report/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>

#include "common/text.hpp"
#include "report/display.hpp"

namespace tutti {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_to(std::string_view verb, const std::string& path, int error = errno) {
  throw InputError{fmt::format("cannot {} {}: {}", verb, printable(path),
                               std::generic_category().message(error))};
}

void write_into(File file, const std::string& path, std::string_view text, bool to_disk) {
  if (file == nullptr || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || (to_disk && fsync(fileno(file.get())) != 0) ||
      std::fclose(file.release()) != 0) {
    fail_to("write", path);
  }
}

/// The regular file that `path` leads to, which need not exist yet; else empty.
fs::path replaceable_target(const std::string& path) {
  std::error_code error;
  if (is_stream(path)) {
    return {};
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  const fs::file_status status = fs::symlink_status(target, error);
  const bool is_writable = fs::is_regular_file(status) && access(target.c_str(), W_OK) == 0;
  return !fs::exists(status) || is_writable ? target : fs::path{};
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code error;
  const std::string whole = fs::absolute(path, error).lexically_normal();
  // /dev/stdout may lead to a regular file, which has other writers.
  return whole.starts_with("/dev/std") || whole.starts_with("/dev/fd/") ||
         whole.starts_with("/proc/") || fs::is_other(path, error);
}

std::string read_file(const std::string& path) {
  constexpr std::size_t most_bytes = 64 << 20;
  const File file{std::fopen(path.c_str(), "re")};
  std::string text;
  std::array<char, 4096> piece{};
  while (file != nullptr && std::ferror(file.get()) == 0 && text.size() <= most_bytes) {
    if (std::feof(file.get()) != 0) {
      return text;
    }
    text.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file.get()));
  }
  fail_to("read", path, text.size() > most_bytes ? EFBIG : errno);
}

void write_file(const std::string& path, std::string_view text) {
  const fs::path target = replaceable_target(path);
  // In the same folder, since only there is renaming one step.
  const std::string draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  File file{target.empty() ? nullptr : std::fopen(draft.c_str(), "wxe")};
  if (file == nullptr) {
    write_into(File{std::fopen(path.c_str(), "we")}, path, text, false);
    return;
  }
  try {
    write_into(std::move(file), path, text, true);
    std::error_code error;
    if (const fs::file_status old = fs::status(target, error); !error) {
      fs::permissions(draft, old.permissions(), error);
    }
    if (std::rename(draft.c_str(), target.c_str()) != 0) {
      fail_to("write", path);
    }
  } catch (const InputError&) {
    std::remove(draft.c_str());
    throw;
  }
}

void check_writable(const std::string& path) {
  if (File{std::fopen(path.c_str(), "wxe")} != nullptr) {
    std::remove(path.c_str());
  } else if (File{std::fopen(path.c_str(), "ae")} == nullptr) {
    fail_to("write", path);
  }
}

}  // namespace tutti
