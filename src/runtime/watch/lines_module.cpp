// libtutti-lines.so: finds a frame's function, file and line, with elfutils.
#include <cxxabi.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "report/frame.hpp"

namespace {

/// Null if the file cannot be read. It stays open for the next report.
Dwfl_Module* module_in(const std::string& path) {
  // Unlike the standard search for debug information, this one never asks a server.
  static constexpr Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_build_id_find_debuginfo};
  static auto& modules = *new std::map<std::string, std::pair<Dwfl*, Dwfl_Module*>>;
  auto& [session, module] = modules[path];
  if (session == nullptr) {
    session = dwfl_begin(&callbacks);
    module = dwfl_report_elf(session, path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session, nullptr, nullptr);
  }
  return module;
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

extern "C" [[gnu::visibility("default")]] void tutti_find_line(tutti::CodeFrame& frame) {
  Dwfl_Module* module = module_in(frame.module);
  if (module == nullptr) {
    return;
  }
  // The return address may belong to the line after the call.
  const Dwarf_Addr call = frame.offset - 1;
  if (const char* symbol = dwfl_module_addrname(module, call)) {
    frame.function = demangled(symbol);
  }
  if (const char* file = dwfl_lineinfo(dwfl_module_getsrc(module, call), nullptr, &frame.line,
                                       nullptr, nullptr, nullptr)) {
    frame.file = file;
  }
}
