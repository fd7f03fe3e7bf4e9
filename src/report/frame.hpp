#pragma once

#include <cstdint>
#include <string>

namespace tutti {

/// The place in a program to which a call returns.
struct CodeFrame {
  std::string module;  ///< The path of the program or of a shared library.
  std::uint64_t offset = 0;
  // These are empty where the module has no symbols, or no debug information.
  std::string function;
  std::string file;
  int line = 0;
};

/// "solve (heat.c:52)"; or else "solve (heat+0x1a2b)"; or else "heat+0x1a2b".
std::string describe(const CodeFrame& frame);

}  // namespace tutti
