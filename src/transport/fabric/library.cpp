#include "transport/fabric/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "transport/fabric/close_on_exec.hpp"
#include "transport/fabric/machine.hpp"

extern "C" {
#include "loaded/objects.h"
}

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

/// Before version 1.19, the verbs provider starts by reading all of the kernel's symbols, to learn
/// whether an RDMA device could reach a GPU. That costs each rank up to 0.2 s of processor time.
std::FILE* open_all_but_kernel_symbols(const char* path, const char* mode) {
  if (std::string_view{path} == "/proc/kallsyms") {
    errno = EACCES;
    return nullptr;
  }
  return std::fopen(path, mode);
}

void* replacement_of_fopen(const char* function) {
  return std::string_view{function} == "fopen"
             ? reinterpret_cast<void*>(open_all_but_kernel_symbols)
             : nullptr;
}

}  // namespace

bool rebind_imports_of_libfabric(void* (*replacement_of)(const char* function)) {
  const auto fails = [](const object* library, void* replacer) {
    const std::string_view path = library->loaded->dlpi_name;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    return (file.starts_with("libfabric.so") || file.ends_with("-fi.so")) &&
           !rebind_imports(library, *static_cast<decltype(replacement_of)*>(replacer));
  };
  return !any_object(fails, &replacement_of);
}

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
  if (fast_nic().empty()) {
    rebind_imports_of_libfabric(replacement_of_fopen);
  }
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
