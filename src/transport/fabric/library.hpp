#pragma once

#include <rdma/fabric.h>

#include <memory>

namespace tutti::fabric {

/// The few functions of libfabric that are not inline in its headers.
struct Library {
  decltype(&fi_version) version;
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
  decltype(&fi_open) open;  ///< Null before version 1.13.

  /// By anybody in this process.
  static bool is_loaded();
  /// Opens the system's libfabric for good: unloading it would leave signal handlers dangling.
  /// Throws if there is none.
  static Library load();

  using Info = std::shared_ptr<fi_info>;
  /// With null, an empty description.
  [[nodiscard]] Info copy(const fi_info* info) const;
};

/// In libfabric and the providers that it has loaded so far, turns the calls of each function to
/// its replacement, unless that is null. False if the system refuses.
bool rebind_imports_of_libfabric(void* (*replacement_of)(const char* function));

}  // namespace tutti::fabric
