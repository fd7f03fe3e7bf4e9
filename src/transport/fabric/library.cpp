#include "transport/fabric/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "transport/fabric/fabric.hpp"

namespace tutti {
namespace {

constexpr const char* file_name = "libfabric.so.1";
constexpr const char* tcp_staging = "FI_TCP_STAGING_SBUF_SIZE";
constexpr const char* net_staging = "FI_NET_STAGING_SBUF_SIZE";

void set_default(const char* name, const char* value) { setenv(name, value, 0); }

template <typename Function>
void find(void* handle, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(handle, name));
  if (function == nullptr) {
    throw std::runtime_error(fmt::format("{} lacks {}", file_name, name));
  }
}

}  // namespace

void prepare_fabric_environment() {
  // Debian's build loads libinfinipath, which would otherwise take over the program's signals.
  set_default("IPATH_NO_BACKTRACE", "1");
  set_default(tcp_staging, "0");
  set_default(net_staging, "0");
  // Else each open operation holds 16 KiB.
  set_default("FI_TCP_MAX_RX_SIZE", "128");
  set_default("FI_TCP_MAX_SAVED", "65536");
}

namespace fabric {

Library Library::load(bool has_fast_nic) {
  void* handle = dlopen(file_name, RTLD_NOW | RTLD_NOLOAD);
  if (handle == nullptr) {
    if (has_fast_nic) {
      // The host MPI does without libfabric, so it may be patching the memory calls itself.
      set_default("FI_MR_CACHE_MONITOR", "userfaultfd");
    }
    handle = dlopen(file_name, RTLD_NOW);
  }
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
  return library;
}

Library::Info Library::copy(const fi_info* info) const {
  fi_info* duplicate = dupinfo(info);
  if (duplicate == nullptr) {
    throw std::bad_alloc();
  }
  return {duplicate, freeinfo};
}

void require_no_staging(std::string_view provider) {
  const char* name = provider == "net" ? net_staging : tcp_staging;
  if (const char* value = std::getenv(name); value == nullptr || std::string_view(value) != "0") {
    throw std::runtime_error(
        fmt::format("{} is not 0, so a finished send might never leave its sender", name));
  }
}

}  // namespace fabric
}  // namespace tutti
