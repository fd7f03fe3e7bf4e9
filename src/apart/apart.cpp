#include "apart/apart.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace tutti {

void* function_apart(const char* module, const char* symbol, std::string& failure) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&function_apart), &own);
  // From an installed back end, from an installed tool, and from either in a build tree.
  for (const char* folder : {".", "..", "../src/apart"}) {
    const auto path = std::filesystem::path{own.dli_fname}.parent_path() / folder / module;
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
      void* loaded = dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_LAZY);
      void* function = loaded != nullptr ? dlsym(loaded, symbol) : nullptr;
      failure = function != nullptr ? "" : dlerror();
      return function;
    }
  }
  failure = std::string{module} + " is not installed";
  return nullptr;
}

}  // namespace tutti
