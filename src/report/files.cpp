#include "report/files.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "common/text.hpp"
#include "report/display.hpp"

namespace tutti {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_to(std::string_view verb, const std::string& path, int error = errno) {
  throw InputError{fmt::format("cannot {} {}: {}", verb, printable(path),
                               std::generic_category().message(error))};
}

}  // namespace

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
  File file{std::fopen(path.c_str(), "we")};
  if (file == nullptr || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fclose(file.release()) != 0) {
    fail_to("write", path);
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
