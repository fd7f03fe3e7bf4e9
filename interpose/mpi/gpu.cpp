#include "mpi/gpu.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace tutti::mpi {
namespace {

bool host_says(const char* query) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return function != nullptr && function() != 0;
}

/// Cray's MPICH, Intel MPI and MVAPICH have a switch instead of a query.
bool is_switched_on() {
  constexpr std::array switches = {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD", "MV2_USE_CUDA",
                                   "MV2_USE_ROCM", "MVP_ENABLE_GPU"};
  return std::ranges::any_of(switches, [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && std::string_view{value} != "0";
  });
}

bool exists(const char* device) { return access(device, F_OK) == 0; }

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
  const bool takes_any = is_switched_on();
  return ((takes_any || host_says("MPIX_Query_cuda_support")) && has_nvidia_gpu()) ||
         ((takes_any || host_says("MPIX_Query_rocm_support") ||
           host_says("MPIX_Query_hip_support")) &&
          exists("/dev/kfd")) ||
         ((takes_any || host_says("MPIX_Query_ze_support")) && exists("/dev/dri/renderD128"));
}

}  // namespace tutti::mpi
