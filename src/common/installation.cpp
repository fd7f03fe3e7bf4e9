#include "common/installation.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace tutti {
namespace {

std::filesystem::path own_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

}  // namespace

std::filesystem::path own_prefix() { return own_folder().parent_path(); }

std::filesystem::path own_library(const std::filesystem::path& name,
                                  std::string_view build_folder) {
  for (const auto& path :
       {own_prefix() / TUTTI_LIBDIR / name, own_folder() / build_folder / name.filename()}) {
    if (std::error_code error; std::filesystem::exists(path, error)) {
      return path.lexically_normal();
    }
  }
  return {};
}

void* load_library(const std::filesystem::path& file, int flags, const char* symbol) {
  void* found = dlopen(file.c_str(), flags);
  if (found != nullptr && symbol != nullptr) {
    found = dlsym(found, symbol);
  }
  if (found == nullptr) {
    throw std::runtime_error{std::string{"cannot load "} + dlerror()};
  }
  return found;
}

}  // namespace tutti
