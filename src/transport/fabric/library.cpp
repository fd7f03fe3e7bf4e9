#include "transport/fabric/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

#include "transport/fabric/close_on_exec.hpp"

namespace tutti::fabric {
namespace {

constexpr const char* file_name = "libfabric.so.1";

template <typename Function>
void find(void* handle, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(handle, name));
  if (function == nullptr) {
    throw std::runtime_error(fmt::format("{} lacks {}", file_name, name));
  }
}

}  // namespace

bool Library::is_loaded() { return dlopen(file_name, RTLD_NOW | RTLD_NOLOAD) != nullptr; }

Library Library::load() {
  void* handle = dlopen(file_name, RTLD_NOW);
  if (handle == nullptr) {
    throw std::runtime_error(fmt::format("libfabric cannot be loaded: {}", dlerror()));
  }
  Library library{};
  find(handle, "fi_version", library.version);
  find(handle, "fi_getinfo", library.getinfo);
  find(handle, "fi_dupinfo", library.dupinfo);
  find(handle, "fi_freeinfo", library.freeinfo);
  find(handle, "fi_fabric", library.fabric);
  find(handle, "fi_strerror", library.strerror);
  library.open = reinterpret_cast<decltype(library.open)>(dlsym(handle, "fi_open"));
  make_descriptors_close_on_exec();
  return library;
}

Library::Info Library::copy(const fi_info* info) const {
  fi_info* duplicate = dupinfo(info);
  if (duplicate == nullptr) {
    throw std::bad_alloc();
  }
  return {duplicate, freeinfo};
}

}  // namespace tutti::fabric
