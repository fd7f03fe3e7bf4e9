#include "runtime/watch/code_places.hpp"

#include <cxxabi.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "apart/apart.hpp"
#include "apart/modules.h"
#include "common/text.hpp"

namespace tutti {
namespace {

/// A place's number has a hash of the module's name above its offset.
constexpr int offset_bits = 40;

struct LoadedModule {
  std::string path;
  std::uintptr_t bias = 0;  ///< From an offset to its address.
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;

  [[nodiscard]] std::uint64_t hash() const {
    return hash_of_text(std::filesystem::path{path}.filename().string()) >> offset_bits;
  }
};

using ModuleTest = std::function<bool(const LoadedModule&)>;

std::optional<LoadedModule> first_module(const ModuleTest& is_wanted) {
  static const std::string& program = *new std::string{[] {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).string();
  }()};
  std::optional<LoadedModule> found;
  auto visit = [&](const dl_phdr_info& object) {
    LoadedModule module{*object.dlpi_name != '\0' ? object.dlpi_name : program, object.dlpi_addr};
    for (const auto& segment : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
      if (segment.p_type == PT_LOAD) {
        module.begin = std::min(module.begin, module.bias + segment.p_vaddr);
        module.end = std::max(module.end, module.bias + segment.p_vaddr + segment.p_memsz);
      }
    }
    if (is_wanted(module)) {
      found = module;
    }
    return found ? 1 : 0;
  };
  dl_iterate_phdr([](dl_phdr_info* object, std::size_t /*size*/,
                     void* visitor) { return (*static_cast<decltype(visit)*>(visitor))(*object); },
                  &visit);
  return found;
}

std::optional<LoadedModule> module_at(std::uintptr_t address) {
  return first_module(
      [=](const LoadedModule& any) { return any.begin <= address && address < any.end; });
}

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name{
      std::string_view{symbol}.starts_with("_Z")
          ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
          : nullptr,
      std::free};
  return name ? name.get() : symbol;
}

}  // namespace

CodeFrame frame_at(const void* address) {
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  const std::optional<LoadedModule> module = module_at(bits);
  return module ? CodeFrame{module->path, bits - module->bias} : CodeFrame{"", bits};
}

void find_line(CodeFrame& frame) {
  // Null if Tutti was built without libdw.
  std::string ignored;
  static const auto find = reinterpret_cast<decltype(&tutti_find_line)>(
      function_apart("libtutti-lines.so", "tutti_find_line", ignored));
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  // The return address may belong to the line after the call.
  const tutti_line found =
      find != nullptr ? find(frame.module.c_str(), frame.offset - 1) : tutti_line{};
  frame.function = found.symbol != nullptr ? demangled(found.symbol) : "";
  frame.file = found.file != nullptr ? found.file : "";
  frame.line = found.line;
}

[[gnu::noinline]] std::uint64_t PlaceNumbers::look_up(std::uintptr_t address) {
  if (address == 0) {
    return 0;
  }
  auto range = std::ranges::find_if(known_, [=](const Range& any) { return any.holds(address); });
  if (range == known_.end()) {
    // Code that was compiled at run time gets numbers that stand for nothing.
    constexpr std::uintptr_t region_bytes = 1 << 20;
    const std::uintptr_t region = address / region_bytes * region_bytes;
    const std::optional<LoadedModule> module = module_at(address);
    range = known_.insert(range, module ? Range{module->begin, module->end - module->begin,
                                                (module->hash() << offset_bits) - module->bias}
                                        : Range{region, region_bytes, -region});
  }
  last_ = *range;
  return address + last_.shift;
}

std::optional<CodeFrame> PlaceNumbers::frame_of(std::uint64_t number) {
  const auto fits = [=](const LoadedModule& any) { return any.hash() == number >> offset_bits; };
  const std::optional<LoadedModule> module = first_module(fits);
  // Two modules may have one name. No place is better than a wrong one.
  if (!module ||
      first_module([&](const auto& any) { return fits(any) && any.path != module->path; })) {
    return std::nullopt;
  }
  return CodeFrame{module->path, number & ((std::uint64_t{1} << offset_bits) - 1)};
}

}  // namespace tutti
