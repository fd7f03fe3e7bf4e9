// Include this before Highway. It limits the compiled targets to those of `InstructionSet`.
#pragma once

#include <type_traits>

#include "reduce/instruction_set.hpp"

#ifdef __x86_64__
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

/// The version of a function in `HWY_NAMESPACE` that was compiled for an instruction set.
#define TUTTI_VERSION_FOR(instruction_set, function)                                               \
  ::tutti::version_for(instruction_set, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                       HWY_CHOOSE_AVX3(function))

namespace tutti {

template <typename Function>
Function version_for(InstructionSet set, Function baseline, std::type_identity_t<Function> avx2,
                     std::type_identity_t<Function> avx512) {
  if (set == InstructionSet::avx512 && avx512 != nullptr) {
    return avx512;
  }
  return set != InstructionSet::baseline && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace tutti
