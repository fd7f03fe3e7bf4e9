#include "mpi/gpu.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "mpi/loaded.hpp"

namespace tutti::mpi {
namespace {

using Names = std::initializer_list<const char*>;

bool native_says(Names queries) {
  return std::ranges::any_of(queries, [](const char* query) {
    const auto function = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
    return function != nullptr && function() != 0;
  });
}

/// Some MPIs, and some of the networks beneath them, have a switch instead of a query.
bool is_switched_on() {
  constexpr std::array switches = {"MPICH_GPU_SUPPORT_ENABLED",
                                   "MPIR_CVAR_ENABLE_GPU",
                                   "I_MPI_OFFLOAD",
                                   "MV2_USE_CUDA",
                                   "MV2_USE_ROCM",
                                   "MVP_ENABLE_GPU",
                                   "PSP_CUDA",
                                   "PSM2_CUDA",
                                   "PSM3_CUDA",
                                   "PSM3_ONEAPI_ZE"};
  return std::ranges::any_of(switches, [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && std::string_view{value} != "0";
  });
}

bool exists(const char* pattern) {
  glob_t found{};
  const int outcome = glob(pattern, GLOB_NOSORT, nullptr, &found);
  globfree(&found);
  return outcome != GLOB_NOMATCH;
}

bool has_nvidia_gpu() {
  // Asking the driver fixes the visible devices, which the program may yet want to choose.
  if (exists("/dev/nvidiactl")) {
    return true;
  }
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) {
    return false;
  }
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int devices = 0;
  return start != nullptr && count != nullptr && start(0) == 0 && count(&devices) == 0 &&
         devices > 0;
}

}  // namespace

bool may_get_gpu_buffers() {
  // A "no" to a query proves nothing: UCX or libfabric may take GPU memory on the MPI's behalf. But
  // whatever takes it has loaded the GPU's library by the end of Init.
  const auto may_take = [](Names queries, Names libraries) {
    return is_switched_on() || native_says(queries) || has_loaded(libraries);
  };
  return (may_take({"MPIX_Query_cuda_support"}, {"libcuda.", "libcudart.", "libuct_cuda."}) &&
          has_nvidia_gpu()) ||
         (may_take({"MPIX_Query_rocm_support", "MPIX_Query_hip_support"},
                   {"libamdhip", "libhsa-runtime", "libuct_rocm."}) &&
          exists("/dev/kfd")) ||
         (may_take({"MPIX_Query_ze_support"}, {"libze_", "libuct_ze."}) &&
          exists("/dev/dri/renderD*"));
}

}  // namespace tutti::mpi
